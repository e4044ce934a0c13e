import { decide } from '../core/decide.ts'
import { backOff, callModel } from './call-model.ts'
import { checkAnswer } from './check-answer.ts'
import { type DriveChild, delegate } from './delegate.ts'
import type { Driver } from './driver.ts'
import { isWantedBack } from './host.ts'
import type { Kit } from './kit.ts'
import { runTools } from './run-tools.ts'

/** The loop. Each action records its intent, acts, and records its outcome; then the rules look again. */
export async function advance(
  driver: Driver,
  kit: Kit,
  driveChild: DriveChild,
): Promise<'ended' | 'waiting' | 'paused'> {
  while (!driver.state.ending) {
    const next = decide(driver.state, driver.now())
    if (next.do !== 'record' && isWantedBack(driver.host)) return 'paused'

    switch (next.do) {
      case 'record':
        await driver.intend(next.events, driver.state.seq)
        break
      case 'call-model':
        await callModel(driver, kit, next.intent)
        break
      case 'back-off':
        await backOff(driver, next.until)
        break
      case 'run-tools':
        await runTools(driver, kit, next.calls)
        break
      case 'delegate':
        if (await delegate(driver, kit, next.starts, driveChild)) break
        return 'waiting'
      case 'check-answer':
        await checkAnswer(driver, kit)
        break
      case 'wait':
        return 'waiting'
    }
  }
  return 'ended'
}
