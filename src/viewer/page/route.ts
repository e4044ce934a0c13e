import { useEffect, useState } from 'preact/hooks'

/** What is on show. It lives in the address, so that links and the Back button work. */
export interface Route {
  run?: string
  tab?: string
  lap?: number
  call?: number
}

export function linkTo(route: Route): string {
  const given = Object.entries(route).filter(([, value]) => value !== undefined)
  return `#${new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString()}`
}

/** Going to the same lap again gives a new route, which scrolls to it again. */
export function go(link: string): void {
  if (link === location.hash) dispatchEvent(new HashChangeEvent('hashchange'))
  else location.hash = link
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute)
  useEffect(() => {
    addEventListener('hashchange', () => setRoute(currentRoute()))
    addEventListener('click', ({ target }) => {
      if (target instanceof Element && target.closest('a')?.hash === location.hash) go(location.hash)
    })
  }, [])
  return route
}

function currentRoute(): Route {
  const { run, tab, lap, call } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)))
  return { run, tab, lap: Number(lap) || undefined, call: Number(call) || undefined }
}
