export const job = JSON.parse(process.argv[2])

export function cpuMs() {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** The bytes that are still reachable. The second collection frees what the first one's finalizers let go. */
export async function heldBytes() {
  globalThis.gc()
  await new Promise((resolve) => setImmediate(resolve))
  globalThis.gc()
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

export function expectStatus(result, status) {
  if (result.status !== status) throw new Error(`A run was not ${status}: ${JSON.stringify(result)}`)
}
