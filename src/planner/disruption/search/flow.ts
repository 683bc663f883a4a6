import type { NodeSet } from './eligibility.js';

/** The nodes that some pods can use. The same array stands for the same pods every time. */
type Sets = readonly NodeSet[];

interface Account {
  free: number;
  /** How much of the set's room is promised to each class of pods. */
  readonly held: Map<Sets, number>;
  /** The last search for room that has looked at it. */
  seenIn: number;
}

/**
 * One resource, shared out among classes of pods that can each use only some sets of nodes. It is a maximum flow: a claim
 * is refused only if no way of moving the earlier claims to other nodes would make room for it.
 */
export class Flow {
  /** How many sets have been looked at. */
  steps = 0;
  readonly #accounts: Account[] = [];
  #search = 0;
  /** For each class, the last search that has tried to move it. */
  readonly #triedIn = new Map<Sets, number>();

  /** Adds to the room of a set. */
  offer({ index }: NodeSet, amount: number): void {
    this.#accounts[index] ??= { free: 0, held: new Map(), seenIn: 0 };
    this.#accounts[index].free += amount;
  }

  /** Claims all of the amount, or none of it. */
  claim(sets: Sets, amount: number): boolean {
    for (let left = amount; left > 0; ) {
      this.#search++;
      const found = this.#find(sets, left);
      if (found === 0) {
        this.release(sets, amount - left);
        return false;
      }
      left -= found;
    }
    return true;
  }

  release(sets: Sets, amount: number): void {
    let left = amount;
    for (const { index } of sets) {
      const account = this.#accounts[index];
      const given = Math.min(left, account?.held.get(sets) ?? 0);
      if (account && given > 0) hold(account, sets, -given);
      left -= given;
      if (left === 0) return;
    }
  }

  /** Takes free room first, and then room that other classes can find elsewhere. Returns how much it took. */
  #find(sets: Sets, amount: number): number {
    let left = amount;
    for (const { index } of sets) {
      this.steps++;
      const account = this.#accounts[index];
      if (!account || account.free <= 0 || account.seenIn === this.#search) continue;
      const taken = Math.min(left, account.free);
      hold(account, sets, taken);
      left -= taken;
      if (left === 0) return amount;
    }
    this.#triedIn.set(sets, this.#search);
    const accounts: Account[] = [];
    for (const { index } of sets) {
      const account = this.#accounts[index];
      if (!account || account.seenIn === this.#search) continue;
      account.seenIn = this.#search;
      accounts.push(account);
    }
    for (const account of accounts) {
      for (const [other, held] of account.held) {
        const moved = this.#triedIn.get(other) === this.#search ? 0 : this.#find(other, Math.min(left, held));
        if (moved === 0) continue;
        hold(account, other, -moved);
        hold(account, sets, moved);
        left -= moved;
        if (left === 0) return amount;
      }
    }
    return amount - left;
  }
}

function hold(account: Account, sets: Sets, amount: number): void {
  const held = (account.held.get(sets) ?? 0) + amount;
  if (held > 0) account.held.set(sets, held);
  else account.held.delete(sets);
  account.free -= amount;
}
