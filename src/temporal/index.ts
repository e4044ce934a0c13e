export { createClient } from './client.ts'
export { startWorker } from './worker.ts'

export type { Client, ClientOptions, SubmitOptions, WaitOptions } from './client-api.ts'
export type { Worker, WorkerOptions } from './worker.ts'
