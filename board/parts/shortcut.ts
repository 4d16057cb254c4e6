import { useEffect, useEffectEvent } from 'react';

/** A single key, which does nothing while the user types or a dialog is open. No shortcut settles an ask. */
export function useShortcut(key: string, action: () => void): void {
  const listener = useEffectEvent((event: KeyboardEvent) => {
    const typing =
      event.target instanceof Element && event.target.matches('input:not([type=checkbox]), textarea, select');
    const chord = event.metaKey || event.ctrlKey || event.altKey;
    if (event.key !== key || typing || chord || document.querySelector('dialog[open]')) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}
