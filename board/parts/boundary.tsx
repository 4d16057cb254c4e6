import { Component, type ReactNode } from 'react';
import { messageOf } from '../../domain/faults.ts';
import { Alert } from './small.tsx';

/** Keeps a fault in one view from blanking the whole board. */
export class Boundary extends Component<{ children: ReactNode }, { error?: string }> {
  override state: { error?: string } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error: messageOf(error) });

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Alert>This cannot be shown: {error}. Reload the page.</Alert> : this.props.children;
  }
}
