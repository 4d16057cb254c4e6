// Vitest runs this file again for each test file, but what it imports only once in a process.
import './light-workers.ts';
