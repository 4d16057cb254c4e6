// Starts `git http-backend` for the fake code hosts. A small process starts programs much faster than a test's own.
import { spawn } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { createBirpc } from 'birpc';

function serve(env, input) {
  const git = spawn('git', ['-c', 'receive.autogc=false', 'http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
  git.stdin.on('error', () => {}).end(input);
  return buffer(git.stdout);
}

createBirpc(
  { serve },
  { post: (message) => process.send(message, () => {}), on: (receive) => process.on('message', receive) },
);
