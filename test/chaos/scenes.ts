// What a run can kill, and where. Each scene has a factory of its own.

export const MOMENTS = ['before', 'during', 'after'] as const;
export type Moment = (typeof MOMENTS)[number];

/** `machine` destroys the host with its disk. `everything` is a power cut, after which the disks are still there. */
const PARTS = ['control', 'host', 'api', 'server', 'machine', 'workers', 'everything'] as const;
/** Both kill all of 0.1.0 and start today's version. The second kills that too, while it takes the workflows over. */
const UPGRADES = ['upgrade', 'broken upgrade'] as const;
export const VICTIMS = [...PARTS, ...UPGRADES];
export type Victim = (typeof VICTIMS)[number];

/** What a person does with a subject. Only a `card` has a question and a red gate. */
export type Kind = 'card' | 'plan' | 'steered' | 'taken' | 'routine' | 'plain';

/** A subject meets a kill at one step of its lane, and the next kill at the next. */
export interface Lane {
  kind: Kind;
  steps: string[];
}

export interface Scene {
  victims: readonly Victim[];
  lanes: Lane[];
  releases?: true;
  services?: true;
}

const lanes = (kind: Kind, ...all: string[][]): Lane[] => all.map((steps) => ({ kind, steps }));

/** A subject that is held at one of these holds all others up. So it waits at its merge ask until they are in place. */
export const PAST_THE_ASK = ['merge', 'candidate', 'migration', 'deployment', 'health check'];
/**
 * One of these holds up every write to the tracker, every routine's look or every set-up on the base. So its subject
 * waits at an earlier step, which is in another lane. They move on in the order of their lanes.
 */
export const WAITS_AT: Record<string, string> = {
  ending: 'cleanup',
  'filing of its card': 'approval',
  filing: 'run',
  look: 'run',
  'set-up': 'service',
};

const CARDS = lanes(
  'card',
  ['draft', 'readiness', 'push', 'repair', 'publish', 'merge', 'cleanup'],
  ['answer', 'implement', 'gate', 'review', 'candidate', 'ending'],
);
const after = (phase: string, ...steps: string[]) => steps.map((step) => `${step} after ${phase}`);

// A project makes one release at a time, so each of its three steps goes with another scene.
export const SCENES = {
  cards: { victims: PARTS, lanes: CARDS },
  plans: {
    victims: PARTS,
    lanes: lanes(
      'plan',
      ['plan', 'approval', 'draft of its card', 'gate of its card', 'proof'],
      ['filing of its card', 'implement of its card', 'review of its card', 'publish of its card', 'judge'],
    ),
  },
  steering: {
    victims: PARTS,
    releases: true,
    lanes: [
      ...lanes('steered', ['feedback', 'steered turn', 'late feedback', ...after('feedback', 'fix', 'push', 'review')]),
      ...lanes('plain', ['migration']),
    ],
  },
  'take-over': {
    victims: PARTS,
    releases: true,
    lanes: [
      ...lanes('taken', ['take', 'hand-over', 'resume', ...after('resume', 'push', 'gate', 'review')]),
      ...lanes('plain', ['deployment']),
    ],
  },
  routines: {
    victims: PARTS,
    releases: true,
    lanes: [...lanes('routine', ['run'], ['filing', 'draft'], ['look']), ...lanes('plain', ['health check'])],
  },
  services: {
    victims: PARTS,
    services: true,
    lanes: lanes(
      'plain',
      ['service', 'implement', 'service of a gate', 'set-up of a gate', 'gate', 'teardown'],
      ['set-up'],
    ),
  },
  upgrade: { victims: UPGRADES, lanes: CARDS },
} satisfies Record<string, Scene>;
export type SceneName = keyof typeof SCENES;

export const STEPS = [...new Set(Object.values(SCENES).flatMap(({ lanes }) => lanes.flatMap(({ steps }) => steps)))];
