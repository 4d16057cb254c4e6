import type { Finding } from '../schemas/outputs.ts';

export type { Claim, Draft, Finding, Readiness, Review } from '../schemas/outputs.ts';

export const READING_ROLES = [
  'draft',
  'readiness',
  'review',
  'explain',
  'consult',
  'report',
  'plan',
  'judge',
  'steward',
  'learn',
  'setup',
] as const;
export const WRITING_ROLES = ['test', 'implement', 'repair', 'fix', 'resolve'] as const;
export const ROLES = [...READING_ROLES, ...WRITING_ROLES] as const;

export type WritingRole = (typeof WRITING_ROLES)[number];
export type Role = (typeof ROLES)[number];

export function writes(role: Role): role is WritingRole {
  return WRITING_ROLES.some((writer) => writer === role);
}

const EXPLORING_ROLES: Role[] = ['draft', 'readiness', 'consult', 'review', 'report', 'setup'];

/** These run commands to find things out. All that they change is thrown away. */
export const explores = (role: Role): boolean => EXPLORING_ROLES.includes(role);

export const reports = (role: Role): boolean => role === 'report' || role === 'steward';

export function blocks(finding: Finding): boolean {
  return finding.severity === 'blocker' || finding.severity === 'major';
}

/** Lines move, so a finding is known by its file and its text. */
export const distinct = (findings: Finding[]): Finding[] => [
  ...new Map(findings.map((finding) => [`${finding.file}\0${finding.text}`, finding])).values(),
];

export const locationOf = ({ file, line }: Finding): string => (line ? `${file}:${line}` : file);
