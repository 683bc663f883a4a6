import { expect, test } from 'vitest';
import { consistently } from '../../lab/eventually.js';

test('consistently outlasts its duration until its proof has come, and then checks once more', async () => {
  let checks = 0;
  let prove = () => {};
  const until = new Promise<void>((resolve) => {
    prove = resolve;
  });
  const holdsUntilProven = () => {
    if (++checks === 3) prove();
    return checks <= 3;
  };
  await expect(consistently(holdsUntilProven, { duration: 0, until })).rejects.toThrow('Turned false');
});

test('consistently fails when its proof fails', async () => {
  const until = Promise.reject(new Error('The controller made no pass'));
  await expect(consistently(() => true, { duration: 0, until })).rejects.toThrow('no pass');
});
