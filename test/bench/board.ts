import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser } from 'playwright-core';
import { startSurfaces } from '../../cli/surfaces.ts';
import { findChromium, launch, openBoard } from '../support/browser.ts';
import { median, type Rig, timed, withRig } from './rig.ts';
import type { Measure } from './rows.ts';

async function withBoard<T>(rig: Rig, job: (browser: Browser, link: () => Promise<string>) => Promise<T>): Promise<T> {
  const program = findChromium();
  if (!program) throw new Error('The board needs Chromium.');
  const [surfaces, browser] = await Promise.all([startSurfaces(rig.factory.wiring, rig.client), launch(program)]);
  return job(browser, () => surfaces.signInLink({ name: 'bench', identifiedBy: 'os' })).finally(() =>
    browser.close().then(surfaces.stop),
  );
}

/** Milliseconds from following a link in a new tab, the only one, until the first ask is on the page. */
export function firstPaint(rig: Rig): Promise<number> {
  return withBoard(rig, async (browser, link) => {
    const times: number[] = [];
    for (let n = 0; n < 5; n++) {
      const page = await browser.newPage();
      const url = await link();
      times.push(await timed(() => page.goto(url).then(() => page.locator('[aria-label=Asks] li').first().waitFor())));
      await page.close();
      await sleep(3000);
    }
    return median(times) * 1000;
  });
}

/** The calls that the API's server makes to Temporal while tabs stand open. */
export const tabs: Measure = (quick) =>
  withRig({ project: { autonomy: 'supervised' } }, async (rig) => {
    const seconds = quick ? 5 : 20;
    await rig.reach(rig.file('card', 5), ({ ask }) => ask, 200);
    const service = rig.client.gateway.client.workflowService as unknown as Record<
      string,
      (request: unknown) => unknown
    >;
    let calls = 0;
    for (const name of [
      'listWorkflowExecutions',
      'countWorkflowExecutions',
      'describeWorkflowExecution',
      'queryWorkflow',
    ]) {
      const call = service[name].bind(service);
      service[name] = (request) => {
        calls++;
        return call(request);
      };
    }
    return withBoard(rig, async (browser, link) => {
      async function afterOpening(count: number) {
        for (let n = 0; n < count; n++) await openBoard(browser, await link());
        await sleep(3000);
        const before = calls;
        await sleep(seconds * 1000);
        return calls - before;
      }
      const [base, value] = [await afterOpening(1), await afterOpening(9)];
      if (base === 0) throw new Error('No call to Temporal was counted.');
      const measure = `Ten open tabs: calls to Temporal in ${seconds} s`;
      // The window may cut a reading in two.
      return { rows: [{ measure, value, beside: 'one tab', base, unit: 'requests', atMost: 1.1 }], notes: [] };
    });
  });
