import type { Connection } from '@temporalio/client'
import type { WakeUps } from '../stores/postgres/wake-ups.ts'
import { peers, settingsOf } from './sdk.ts'
import { coalesced, type Route, sweep } from './sweep.ts'

/** A client's side of Temporal. Workers would find new runs anyway; this queues them even while there is no worker. */
export interface Doorbell {
  /** Never waits and never fails: the run is safe in the store already. */
  ring(agent: string): void
  close(): Promise<void>
}

export async function openDoorbell(
  wakeUps: WakeUps,
  given: string | undefined,
  report: (fault: unknown) => void,
): Promise<Doorbell> {
  const [sdk, envconfig] = await peers('client', () =>
    Promise.all([import('@temporalio/client'), import('@temporalio/envconfig')]),
  )
  const { namespace, connection: settings } = settingsOf(envconfig, given)
  // With no retries, a server that is down is reported at once, and the workers' sweeps do the retrying.
  const connection: Connection = sdk.Connection.lazy({ ...settings, interceptors: [] })
  const route: Route = { wakeUps, temporal: new sdk.Client({ connection, namespace }), address: settings.address }

  const agents = new Set<string>()
  const ringAll = coalesced(async () => {
    for (const agent of agents) {
      agents.delete(agent)
      if (await sweep(route, agent).catch(report)) agents.add(agent)
    }
  })
  return {
    ring(agent) {
      agents.add(agent)
      void ringAll()
    },
    async close() {
      await ringAll()
      await connection.close()
    },
  }
}
