import { agent, type AgentOptions, run, type RunOptions, type Tool } from '../../src/index.ts'
import { scripted, type ScriptStep } from '../../src/testing/index.ts'

type Options = Partial<AgentOptions> & Pick<RunOptions, 'meta' | 'signal'> & { task?: string }

/** An agent that takes these steps and then answers, and what it was shown. */
export function scriptedAgent(tools: Record<string, Tool>, steps: ScriptStep[], options: Partial<AgentOptions> = {}) {
  const shown = { results: [] as string[], request: '' }
  const finish: ScriptStep = (request) => {
    shown.results = request.results
    shown.request = JSON.stringify(request.messages)
    return 'Done.'
  }
  const model = scripted([...steps, finish])
  return { shown, agent: agent({ model, tools, stuck: false, context: false, limits: { steps: 100 }, ...options }) }
}

/** Runs the steps. `results` holds the text of each tool result, if the run got to its end. */
export async function runSteps(tools: Record<string, Tool>, steps: ScriptStep[], options: Options = {}) {
  const { meta, signal, task = 'Go.', ...rest } = options
  const { agent: worker, shown } = scriptedAgent(tools, steps, rest)
  const result = await run(worker, task, { meta, signal })
  return { result, ...shown, pending: result.status === 'waiting' ? result.pending : [] }
}
