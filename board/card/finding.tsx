import { blocks, type Finding } from '../../domain/turn/roles.ts';
import { Badge } from '../parts/small.tsx';

export function Severity({ finding }: { finding: Finding }) {
  const tone = blocks(finding) ? 'red' : finding.severity === 'minor' ? 'amber' : 'plain';
  return <Badge tone={tone}>{finding.severity}</Badge>;
}
