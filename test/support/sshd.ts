import { mkdirSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { findFreePorts } from '../../workers/temporal/free-ports.ts';
import { scratch, writeFiles } from './repository.ts';
import { until } from './story.ts';

export const SSHD = '/usr/sbin/sshd';

/** A real sshd on loopback that lets this user in with a new key. `env` makes git reach it, also as `forge`. */
export async function startSshd() {
  const dir = scratch();
  const { port } = await findFreePorts({ port: 0 });
  for (const name of ['host', 'user'])
    await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(dir, name)]);
  const { username, uid } = userInfo();
  // As root it wants this folder, which only starting the system's service would make.
  if (uid === 0 && process.platform === 'linux') mkdirSync('/run/sshd', { recursive: true });
  writeFiles(dir, {
    sshd_config: `ListenAddress 127.0.0.1:${port}
      HostKey ${dir}/host
      AuthorizedKeysFile ${dir}/user.pub
      PidFile none
      StrictModes no
      PasswordAuthentication no
      KbdInteractiveAuthentication no
      PermitUserRC no
      AcceptEnv GIT_PROTOCOL\n`,
    ssh_config: `HostName 127.0.0.1
      Port ${port}
      IdentityFile ${dir}/user
      IdentitiesOnly yes
      IdentityAgent none
      KexAlgorithms curve25519-sha256
      UserKnownHostsFile ${dir}/known_hosts\n`,
    known_hosts: `[127.0.0.1]:${port} ${readFileSync(join(dir, 'host.pub'), 'utf8')}`,
  });
  const running = execa(SSHD, ['-D', '-e', '-f', join(dir, 'sshd_config')], { reject: false });
  onTestFinished(async () => {
    running.kill();
    await running;
  });
  let said = '';
  running.stderr.on('data', (text) => {
    said += text;
  });
  await until('sshd', () => {
    if (running.exitCode !== null) throw new Error(`sshd did not start: ${said}`);
    return said.includes('Server listening');
  });
  return { dir, port, username, env: { GIT_SSH_COMMAND: `ssh -F ${dir}/ssh_config` } };
}
