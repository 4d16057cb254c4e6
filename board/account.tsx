// Signing in, and the page of one's own rights and tokens.
import { useState } from 'react';
import type { SignInOptions } from '../api/http/schemas.ts';
import { METHODS } from '../domain/access/identity.ts';
import type { TokenView } from '../domain/schemas/access.ts';
import { revealed } from '../domain/text/markdown.ts';
import { Dialog, Field, Form } from './parts/forms.tsx';
import { Alert, Badge, Button, Pending, Rows } from './parts/small.tsx';
import { momentText } from './parts/words.ts';
import { withQuery } from './state/page.ts';
import { call, live, signIn, sync, useReading } from './state/server.ts';

export function SignedOut() {
  const oidcUrl = useReading<SignInOptions>('/api/sign-in').value?.oidcUrl;
  const [token, setToken] = useState('');
  return (
    <section className="panel welcome">
      <img src="/icon.svg" alt="" width="40" height="40" />
      <h1>Sign in to Jidoka</h1>
      {oidcUrl && (
        <Button className="primary" onClick={() => location.assign(oidcUrl + location.search)}>
          Continue with single sign-on
        </Button>
      )}
      <p>
        {oidcUrl ? 'Or run' : 'Run'} <code>jidoka open</code>, which gives you a link that works once. You can also use
        your personal token.
      </p>
      <Form submit="Sign in with the token" onSubmit={() => signIn(token).then(sync)}>
        <label className="field">
          Personal token
          <input type="password" required autoComplete="off" value={token} onChange={(e) => setToken(e.target.value)} />
        </label>
      </Form>
    </section>
  );
}

export function AccountPage() {
  const viewer = live.use((state) => state.viewer);
  const [changes, setChanges] = useState(0);
  const [dialog, setDialog] = useState<TokenView | 'create' | null>(null);
  const [label, setLabel] = useState('');
  const [made, setMade] = useState<{ id: string; token: string } | null>(null);
  const reading = useReading<TokenView[]>(withQuery('/api/tokens', { seen: changes }));
  if (!viewer) return null;

  async function create(): Promise<void> {
    setMade(await call('/api/tokens', { label }));
    setLabel('');
    setChanges(changes + 1);
  }

  async function revoke({ id }: TokenView): Promise<void> {
    await call(`/api/tokens/${id}/revoke`, {});
    if (made?.id === id) setMade(null);
    setChanges(changes + 1);
  }

  return (
    <div className="page">
      <h1>{revealed(viewer.name)}</h1>
      <p>
        Identified by {METHODS[viewer.identifiedBy]}. Access rules know you as{' '}
        <code>{revealed([viewer.account, ...viewer.groups.map((group) => `group:${group}`)].join(', '))}</code>.
      </p>
      <Rows title="Your rights" empty="You may not read any project.">
        {viewer.projects.map(({ project, rights }) => (
          <li key={project}>
            <strong className="grow">{project}</strong>
            {rights.join(', ')}
          </li>
        ))}
      </Rows>
      {made && (
        <Alert tone="amber">
          Copy the token now, because it is not shown again. To use the commands from your own machine, run:
          <pre className="secret">{`export JIDOKA_URL=${location.origin}\nexport JIDOKA_TOKEN=${made.token}`}</pre>
        </Alert>
      )}
      {(!reading.value || reading.error) && <Pending reading={reading} />}
      {reading.value && (
        <Rows
          title="Personal tokens"
          empty="There are none. A token lets the commands, a script or an agent act as you."
        >
          {reading.value.map((token) => (
            <li key={token.id}>
              <div className="grow">
                <strong>{revealed(token.label || token.id)}</strong> <span className="key">{revealed(token.name)}</span>
                <p className="faint">
                  Created {momentText(token.createdAt)}, valid until {momentText(token.expiresAt)}.
                </p>
              </div>
              {token.state === 'active' ? (
                <Button onClick={() => setDialog(token)}>Revoke</Button>
              ) : (
                <Badge>{token.state}</Badge>
              )}
            </li>
          ))}
        </Rows>
      )}
      {viewer.createsTokens && (
        <div className="buttons">
          <Button onClick={() => setDialog('create')}>Create a token</Button>
        </div>
      )}
      {dialog === 'create' && (
        <Dialog title="Create a personal token" submit="Create it" onSubmit={create} onClose={() => setDialog(null)}>
          <Field label="What is it for?" value={label} onChange={setLabel} />
        </Dialog>
      )}
      {dialog && dialog !== 'create' && (
        <Dialog
          title="Revoke this token?"
          submit="Revoke it"
          danger
          onSubmit={() => revoke(dialog)}
          onClose={() => setDialog(null)}
        >
          <p>It stops working at once, and so does every sign-in that was made with it.</p>
        </Dialog>
      )}
    </div>
  );
}
