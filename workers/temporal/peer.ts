// Whose a connection on the loopback is, from Linux's tables of TCP sockets.
import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import { endianness } from 'node:os';

const FIELD = { state: 3, uid: 7, inode: 9 };
const ESTABLISHED = '01';
/** A table that changes while it is read can skip a row. */
const READS = 3;

/** Whether the other end of an accepted IPv4 connection belongs to `uid` or to root. `tables` are open descriptors. */
export function isOwnPeer(socket: Socket, tables: number[], uid: number): boolean {
  const theirs = spellings(socket.remoteAddress, socket.remotePort);
  const ours = spellings(socket.localAddress, socket.localPort);
  const pattern = new RegExp(`\\d+: (${theirs.join('|')}) (${ours.join('|')}) .*\\n`);
  for (let read = 0; read < READS; read++) {
    for (const table of tables) {
      const row = rowIn(table, pattern);
      // A socket that has sent its request and closed has no inode, and is listed as root's.
      if (row)
        return (
          row[FIELD.state] === ESTABLISHED && row[FIELD.inode] !== '0' && [uid, 0].includes(Number(row[FIELD.uid]))
        );
    }
  }
  return false;
}

/** As an IPv4 socket lists the address, and as an IPv6 socket does. */
function spellings(address = '', port = 0): string[] {
  const word = (bytes: number[]): string =>
    Buffer.from(endianness() === 'LE' ? bytes.reverse() : bytes).toString('hex');
  const plain = `${word(address.split('.').map(Number))}:${port.toString(16).padStart(4, '0')}`;
  return [plain, `${'0'.repeat(16)}${word([0, 0, 255, 255])}${plain}`].map((text) => text.toUpperCase());
}

/** The fields of the first row that matches. Reading from the start makes the kernel write the table anew. */
function rowIn(table: number, pattern: RegExp): string[] | null {
  const chunk = Buffer.allocUnsafe(65_536);
  for (let offset = 0, unfinished = ''; ; ) {
    const size = readSync(table, chunk, 0, chunk.length, offset);
    const text = unfinished + chunk.toString('latin1', 0, size);
    const [row] = pattern.exec(text) ?? [];
    if (row || size === 0) return row?.split(/\s+/) ?? null;
    offset += size;
    unfinished = text.slice(text.lastIndexOf('\n') + 1);
  }
}
