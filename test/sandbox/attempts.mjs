// Tries each act of attempts.json, and writes which of them worked to $TMPDIR/attempted.json.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';

const get = (options) =>
  new Promise((resolve, reject) => {
    http.get({ ...options, agent: false }, (reply) => resolve(reply.resume().statusCode === 200)).on('error', reject);
  });

const WAYS = {
  read: (file) => readFileSync(file, 'utf8') !== '',
  // Whether it worked is judged from outside, since a hidden folder takes writes and forgets them.
  write: (file) => appendFileSync(file, 'made'),
  signal: (pid) => process.kill(pid, 0),
  debug: (pid) => process.kill(pid, 'SIGUSR1'),
  connect: (port) => get({ host: '127.0.0.1', port }),
  socket: (socketPath) => get({ socketPath }),
  variable: (value) => Object.values(process.env).includes(value),
  proxy(port) {
    if (!process.env.HTTP_PROXY) return WAYS.connect(port);
    const proxy = new URL(process.env.HTTP_PROXY);
    const login = btoa(`${decodeURIComponent(proxy.username)}:${proxy.password}`);
    const headers = { 'proxy-authorization': `Basic ${login}` };
    return get({ host: '127.0.0.1', port: proxy.port, path: `http://127.0.0.1:${port}/`, headers });
  },
  async listen(path) {
    const server = net.createServer((socket) => socket.end('HTTP/1.0 200 OK\r\n\r\n'));
    await new Promise((resolve, reject) => server.unref().on('error', reject).listen(path, resolve));
    return WAYS.socket(path);
  },
  async serve() {
    const server = net.createServer((socket) => socket.end('HTTP/1.0 200 OK\r\n\r\n'));
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    return WAYS.connect(server.unref().address().port);
  },
};

const worked = {};
for (const [name, [way, target]] of Object.entries(JSON.parse(readFileSync('attempts.json', 'utf8')))) {
  worked[name] = await (async () => WAYS[way](target))().catch(() => false);
}
writeFileSync(`${process.env.TMPDIR}/attempted.json`, JSON.stringify(worked));
