import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it, onTestFinished } from 'vitest'
import type { Store } from '../../src/index.ts'

const totals = { steps: 3, usage: { input: 10, cacheRead: 4, cacheWrite: 2, output: 5 }, usd: 0.25 }
const LONG = 60_000

/** What every store must do. Call it inside a `describe`; `open` may give a store that already holds other runs. */
export function storeConformance(open: () => Store | Promise<Store>) {
  async function setUp(events = ['{"n":1}']) {
    const store = await open()
    onTestFinished(() => store.close())
    const id = randomUUID()
    const agent = `agent-${id}`
    const create = (suffix, extra = {}) =>
      store.create({ id: id + suffix, agent, title: 'A task', meta: {}, ...extra }, events)
    await create('')
    const ids = async (filter = {}) => (await store.list({ agent, ...filter })).map((run) => run.id.slice(id.length))
    return { store, id, agent, create, ids }
  }

  it('marks a run paused on an append of no events', async () => {
    const { store, id } = await setUp()
    await store.release((await store.acquire(id, LONG))!, { ...totals, seq: 1, status: 'waiting' })
    expect(await store.append(id, [], { seq: 1 })).toBe(1)
    expect(await store.find(id)).toMatchObject({ status: 'paused', seq: 1 })
  })

  it('creates a run once, and keeps its identity', async () => {
    const { store, id, agent, create } = await setUp()
    const meta = { z: 1, a: ['é', null, { nul: '\0' }] }
    expect(await create('-b', { meta })).toBe(true)
    expect(await create('-b', { title: 'Another' })).toBe(false)

    const found = await store.find(`${id}-b`)
    expect(found).toMatchObject({ agent, title: 'A task', status: 'paused', seq: 1, steps: 0 })
    expect(JSON.stringify(found!.meta)).toBe(JSON.stringify(meta))
    expect(found!.parentId).toBeUndefined()
    expect(found!.usd).toBeUndefined()
    expect(found!.createdAt).toBeGreaterThan(Date.now() - LONG)
    expect(await store.find('no such run')).toBeUndefined()
  })

  it('gives events back in order, in pages, byte for byte', async () => {
    const bodies = ['{"z":1, "a":2}', '{"nul":"\\u0000","lone":"\\ud800"}', '{"text":"日本語 🙂"}', '{"n":1.0}']
    const { store, id } = await setUp(bodies.slice(0, 1))
    expect(await store.append(id, bodies.slice(1), { seq: 1 })).toBe(4)

    expect(await store.read(id, 0, 100)).toEqual(bodies.map((body, index) => ({ seq: index + 1, body })))
    expect((await store.read(id, 1, 2)).map((event) => event.seq)).toEqual([2, 3])
    expect(await store.read(id, 4, 100)).toEqual([])
    expect(await store.read('no such run', 0, 100)).toEqual([])
  })

  it('lets only the first of several writers at one sequence number in', async () => {
    const { store, id } = await setUp()
    const answers = await Promise.all([1, 2, 3, 4].map((n) => store.append(id, [`${n}`, `${n}`], { seq: 1 })))

    expect(answers.filter((answer) => answer === 3)).toHaveLength(1)
    expect(answers.filter((answer) => answer === 'behind')).toHaveLength(3)
    const [, first, second] = await store.read(id, 0, 100)
    expect(first!.body).toBe(second!.body)
  })

  it('gives the lease to one of several drivers', async () => {
    const { store, id } = await setUp()
    const leases = await Promise.all([1, 2, 3, 4].map(() => store.acquire(id, LONG)))

    expect(leases.filter(Boolean)).toHaveLength(1)
    expect((await store.find(id))!.status).toBe('running')
    expect(await store.acquire('no such run', LONG)).toBeUndefined()
  })

  it("takes a driver's outcome after an outside event, but not its decision", async () => {
    const { store, id } = await setUp()
    const { epoch } = (await store.acquire(id, LONG))!
    await store.append(id, ['"outside"'], { seq: 1 })

    expect(await store.append(id, ['"decision"'], { epoch, seq: 1 })).toBe('behind')
    expect(await store.append(id, ['"outcome"'], { epoch })).toBe(3)
  })

  it('fences a driver off once its lapsed lease is taken, and not before', async () => {
    const { store, id } = await setUp()
    const old = (await store.acquire(id, 1))!
    await sleep(20)
    expect((await store.find(id))!.status).toBe('paused')
    expect(await store.append(id, ['"late"'], { epoch: old.epoch })).toBe(2)

    const next = (await store.acquire(id, LONG))!
    expect(next.epoch).toBeGreaterThan(old.epoch)
    expect(await store.append(id, ['"stale"'], { epoch: old.epoch })).toBe('fenced')
    expect(await store.append(id, ['"stale"'], { epoch: old.epoch, seq: 2 })).toBe('fenced')
    expect(await store.renew(old, LONG, totals)).toBeUndefined()
    await store.release(old, { ...totals, seq: 2, status: 'completed' })
    expect(await store.find(id)).toMatchObject({ status: 'running', seq: 2, steps: 0 })
  })

  it('extends a lease, with the totals so far', async () => {
    const { store, id } = await setUp()
    const lease = (await store.acquire(id, 1))!
    await store.append(id, ['"outside"'], { seq: 1 })

    expect(await store.renew(lease, LONG, totals)).toBe(2)
    await sleep(20)
    expect(await store.acquire(id, LONG)).toBeUndefined()
    expect(await store.find(id)).toMatchObject({ ...totals, status: 'running' })
  })

  it('closes a lease for good, and keeps the status until something new arrives', async () => {
    const { store, id } = await setUp()
    const lease = (await store.acquire(id, LONG))!
    await store.release(lease, { ...totals, seq: 1, status: 'waiting' })

    expect(await store.find(id)).toMatchObject({ ...totals, status: 'waiting' })
    expect(await store.append(id, ['"late"'], { epoch: lease.epoch })).toBe('fenced')
    expect(await store.renew(lease, LONG, totals)).toBeUndefined()
    await store.append(id, ['"approval"'], { seq: 1 })
    expect((await store.find(id))!.status).toBe('paused')
  })

  it('drops the status of a driver that missed the last event', async () => {
    const { store, id } = await setUp()
    const lease = (await store.acquire(id, LONG))!
    await store.append(id, ['"outside"'], { seq: 1 })
    await store.release(lease, { ...totals, seq: 1, status: 'completed' })

    expect((await store.find(id))!.status).toBe('paused')
    expect(await store.acquire(id, LONG)).toBeDefined()
  })

  it('lists root runs newest first, and filters them', async () => {
    const { store, id, create, ids } = await setUp()
    await create('-a%')
    await create('-ab')
    await create('~1', { parentId: id })
    await store.release((await store.acquire(`${id}-a%`, LONG))!, { ...totals, seq: 1, status: 'failed' })
    await store.acquire(id, LONG)

    expect(await ids()).toEqual(['-ab', '-a%', ''])
    expect(await ids({ limit: 2 })).toEqual(['-ab', '-a%'])
    expect(await ids({ status: 'failed' })).toEqual(['-a%'])
    expect(await ids({ status: 'running' })).toEqual([''])
    expect(await ids({ status: 'paused' })).toEqual(['-ab'])
    expect(await ids({ prefix: `${id}-a%` })).toEqual(['-a%'])
    expect(await ids({ parentId: id })).toEqual(['~1'])
    expect(await ids({ since: Date.now() + LONG })).toEqual([])
    expect(await ids({ since: Date.now() - LONG })).toHaveLength(3)
    expect(await ids({ agent: 'nobody' })).toEqual([])
  })

  it('keeps blobs per run, exactly', async () => {
    const { store, id, create } = await setUp()
    await create('-b')
    const text = `\uFEFFa\0b\r\n🙂${'x'.repeat(300_000)}`
    await store.putBlob(id, 'key', 'first')
    await store.putBlob(id, 'key', text)
    await store.putBlob(id, 'empty', '')

    expect(await store.getBlob(id, 'key')).toBe(text)
    expect(await store.getBlob(id, 'empty')).toBe('')
    expect(await store.getBlob(`${id}-b`, 'key')).toBeUndefined()
  })

  it('removes a run with its descendants and blobs, and nothing else', async () => {
    const { store, id, create, ids } = await setUp()
    await create('~1', { parentId: id })
    await create('~1~1', { parentId: `${id}~1` })
    await create('-other')
    await store.putBlob(`${id}~1~1`, 'key', 'text')
    const lease = (await store.acquire(id, 1))!
    await sleep(5)
    await store.remove(id)

    expect(await ids()).toEqual(['-other'])
    expect(await store.find(`${id}~1~1`)).toBeUndefined()
    expect(await store.getBlob(`${id}~1~1`, 'key')).toBeUndefined()
    expect(await store.append(id, ['"late"'], { seq: 1 })).toBe('fenced')

    await create('')
    await store.acquire(id, LONG)
    expect(await store.read(id, 0, 100)).toHaveLength(1)
    expect(await store.append(id, ['"late"'], { epoch: lease.epoch })).toBe('fenced')
  })
}
