// What people have decided about merged findings, as the artifact store has it.
import PQueue from 'p-queue';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import { findingsIn, type MergedFinding, type Ruling } from './findings.ts';
import type { CardRecord } from './record.ts';

const PREFIX = 'rulings/';

/** How the names of one finding's rulings begin. The earliest stands. */
export const rulingRefs = (finding: string): string => `${PREFIX}${finding}/`;

export const rulingAt = async (artifacts: Artifacts, ref?: string): Promise<Ruling | null> =>
  ref ? readJson<Ruling>(artifacts, ref) : null;

/** The open findings of these cards, the oldest first. With `all`, those that have a ruling too. */
export async function readFindings(
  artifacts: Artifacts,
  records: CardRecord[],
  all: boolean,
): Promise<MergedFinding[]> {
  const ruled = new Map((await artifacts.list(PREFIX)).reverse().map((ref) => [ref.split('/')[1] ?? '', ref]));
  const findings = records
    .flatMap(findingsIn)
    .filter(({ id }) => all || !ruled.has(id))
    .sort((a, b) => a.mergedAt - b.mergedAt);
  return new PQueue({ concurrency: 16 }).addAll(
    findings.map((finding) => async () => ({ ...finding, ruling: await rulingAt(artifacts, ruled.get(finding.id)) })),
  );
}
