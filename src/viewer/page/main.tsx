import { render } from 'preact'
import type { Setup } from '../protocol.ts'
import { App } from './app.tsx'
import { listenForKeys } from './keys.tsx'
import { SourceContext, sourceFor } from './source.ts'

const setup = JSON.parse(document.querySelector('#setup')?.textContent ?? '') as Setup

listenForKeys()
render(
  <SourceContext.Provider value={sourceFor(setup)}>
    <App />
  </SourceContext.Provider>,
  document.body.appendChild(document.createElement('div')),
)
