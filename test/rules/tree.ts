/** A commit with these files. Null leaves one out. */
export const treeOf = (files) => ({
  paths: Object.keys(files).filter((path) => files[path] !== null),
  read: async (path) => String(files[path] ?? ''),
});
