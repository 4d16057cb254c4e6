// Where a card's change stands with the test probe, and whether that holds it up.
import { isClean, type Probe, unprobed } from '../evidence/probe.ts';
import { revertedBy } from '../work-item/undoing.ts';
import { type Card, currentChange } from './state.ts';

function isProbed({ settings, gate, source }: Card): boolean {
  const mode = settings.policy.evidence?.tests ?? 'off';
  // A revert brings back what the base had, and is often in a hurry.
  return mode !== 'off' && Boolean(gate.overview?.testable) && !revertedBy(source);
}

/** The probe of the card's change as it stands. Null where there is to be none. */
export function probeOf(card: Card): Probe | null {
  const { probe, secondLook } = card.evidence;
  const change = currentChange(card);
  const known = probe?.of === change ? probe.result : null;
  if (!known?.ended && !isProbed(card)) return null;
  return {
    ...(known ?? unprobed(card.gate.result?.tree ?? '', '')),
    pending: !known?.ended && !card.outcome,
    secondLook: secondLook?.of === change ? secondLook.findings : null,
  };
}

const isBlocking = ({ settings }: Card): boolean => settings.policy.evidence?.tests === 'block';

export const awaitsProbe = (card: Card): boolean => isBlocking(card) && Boolean(probeOf(card)?.pending);

/** Where the probe blocks, only a person can merge a change that got past its tests, or whose tests could not be tried. */
export function failsProbe(card: Card): boolean {
  const probe = isBlocking(card) ? probeOf(card) : null;
  return Boolean(probe?.ended && !isClean(probe));
}
