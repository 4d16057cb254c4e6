import type { ProjectMemo } from '../../domain/reports/project-view.ts';

export interface Project extends ProjectMemo {
  name: string;
  /** How far the tracker's comments have been read. */
  cursor: string | null;
}
