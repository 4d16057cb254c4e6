import type { LoadedConfig } from '../config/load.ts';
import { messageOf, PermanentError, UsageError } from '../domain/faults.ts';
import { logger } from '../workers/logger.ts';
import type { Wiring } from '../workers/projects.ts';
import { lookAtRepository } from './doctor/repository-check.ts';

/**
 * Refuses to start a project that has no gate. Any other trouble with a repository is only a warning: it may pass,
 * and the other projects should run meanwhile. But `running` is never given up for a repository or base that is wrong.
 */
export async function preflight({ config, projects, mask }: Wiring, running?: LoadedConfig): Promise<void> {
  await Promise.all(
    projects.map(async (project) => {
      const { repo, base, setupEnv } = project.options;
      const unset = setupEnv.filter((name) => !config.env[name]);
      if (unset.length > 0)
        logger.warn(`projects.${project.name}: set-up needs ${unset.join(', ')}, which is not set.`);
      const before = running?.projects[project.name];
      const moved = running && (repo !== before?.repo || base !== before.base);
      try {
        (await lookAtRepository(project, config)).charter();
      } catch (error) {
        const message = `projects.${project.name}: ${mask(messageOf(error))}`;
        if (error instanceof UsageError || (moved && error instanceof PermanentError)) throw new UsageError(message);
        logger.warn(message);
      }
    }),
  );
}
