// A release command may signal the user's other processes, since it has to stop the server that the last one started.
// But SIGUSR1 makes Node open its debugger on the loopback, and through that the command could run code in the factory.
// So a seccomp filter refuses that one signal.
import { constants } from 'node:os';

/** The system calls that name a signal for another process. */
const ARCHITECTURES = {
  x64: { id: 0xc000003e, kill: 62, tkill: 200, tgkill: 234, sigqueue: 129, tgsigqueue: 297, pidfd: 424, fcntl: 72 },
  arm64: { id: 0xc00000b7, kill: 129, tkill: 130, tgkill: 131, sigqueue: 138, tgsigqueue: 240, pidfd: 424, fcntl: 25 },
};
const F_SETSIG = 10;
/** Calls of the x32 interface have other numbers, from here on. */
const X32 = 0x40000000;
/** Places in the kernel's `seccomp_data`. */
const AT = { call: 0, architecture: 4, argument: (n: number) => 16 + 8 * n };

type Instruction = [code: number, ifTrue: number, ifFalse: number, value: number];
const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const skipIf = (value: number, count: number): Instruction => [0x15, count, 0, value];
const skipUnless = (value: number, count: number): Instruction => [0x15, 0, count, value];
const skipIfBelow = (value: number, count: number): Instruction => [0x35, 0, count, value];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000];
const REFUSE: Instruction = [0x06, 0, 0, 0x00050000 + constants.errno.EPERM];

/** The program for bubblewrap's `--seccomp`. */
export function signalFilter(): Buffer {
  const calls = ARCHITECTURES[process.arch as keyof typeof ARCHITECTURES];
  if (!calls) throw new Error(`Release commands cannot be confined on ${process.arch}. It takes x64 or arm64.`);
  const refusing = (call: number, argument: number, value = constants.signals.SIGUSR1): Instruction[] => [
    skipUnless(call, 4),
    load(AT.argument(argument)),
    skipUnless(value, 1),
    REFUSE,
    ALLOW,
  ];
  const program = [
    ...[load(AT.architecture), skipIf(calls.id, 1), REFUSE],
    ...[load(AT.call), skipIfBelow(X32, 1), REFUSE],
    ...[calls.kill, calls.tkill, calls.sigqueue, calls.pidfd].flatMap((call) => refusing(call, 1)),
    ...[calls.tgkill, calls.tgsigqueue].flatMap((call) => refusing(call, 2)),
    // It chooses the signal that a file's owner gets.
    ...refusing(calls.fcntl, 1, F_SETSIG),
    ALLOW,
  ];
  const bytes = Buffer.alloc(8 * program.length);
  program.forEach(([code, ifTrue, ifFalse, value], n) => {
    bytes.writeUInt16LE(code, 8 * n);
    bytes.set([ifTrue, ifFalse], 8 * n + 2);
    bytes.writeUInt32LE(value, 8 * n + 4);
  });
  return bytes;
}
