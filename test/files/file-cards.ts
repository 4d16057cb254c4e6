// A process that files a card of its own, and one that every such process files.
import { createFilesTracker } from '../../adapters/trackers/files/tracker.ts';

const [dir = '', id = ''] = process.argv.slice(2);
const tracker = createFilesTracker({ kind: 'files', dir }, { dir, env: {} });
process.once('message', async () => {
  const cards = await Promise.all([id, 'shared'].map((id) => tracker.ensureCard({ id, title: 'Same', body: id })));
  process.send?.(
    cards.map(({ key }) => key),
    () => process.disconnect(),
  );
});
process.send?.('ready');
