export { type McpFile, readMcpFile } from './file.ts'
export type { McpEndpoint, McpProgram, McpServer } from './servers.ts'
export { type McpOptions, type McpTools, mcpTools } from './tools.ts'
