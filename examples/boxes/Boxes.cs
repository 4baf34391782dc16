// Dots and Boxes, as in boxes.mjs.
//   mcs -out:boxes.exe Adapter.cs Boxes.cs && sparring train "exec:mono boxes.exe"
using System;
using System.Collections.Generic;
using System.Linq;

public class Boxes : IGame {
    readonly int[][] boxes;
    int[] drawn, scores;
    int turn;

    public int Seats => 2;
    public int Actions { get; }
    public bool PerfectInformation => true;

    public Boxes(int size) {
        int down = size * (size + 1);
        Actions = 2 * down;
        boxes = Enumerable.Range(0, size * size).Select(box => {
            int left = down + box + box / size;
            return new[] { box, box + size, left, left + 1 };
        }).ToArray();
    }

    public void Reset(Random random) {
        drawn = new int[Actions];
        drawn[random.Next(Actions)] = 1;
        scores = new int[2];
        turn = 0;
    }

    public int ToMove() => turn;

    public IEnumerable<int> Legal() => Enumerable.Range(0, Actions).Where(line => drawn[line] == 0);

    public void Step(int line) {
        drawn[line] = 1;
        int closed = boxes.Count(box => box.Contains(line) && Sides(box) == 4);
        scores[turn] += closed;
        if (closed == 0) turn = 1 - turn;
    }

    public float[] Observe(int seat) {
        var seen = new float[3 * Actions + 1];
        foreach (int[] box in boxes) {
            int sides = Sides(box);
            foreach (int line in box) {
                if (drawn[line] == 1) seen[line] = 1;
                else if (sides >= 2) seen[(sides - 1) * Actions + line] = 1;
            }
        }
        seen[3 * Actions] = scores[seat] - scores[1 - seat];
        return seen;
    }

    public float[] Result() {
        int won = Math.Sign(scores[0] - scores[1]);
        return drawn.Contains(0) ? null : new float[] { won, -won };
    }

    int Sides(int[] box) => box.Sum(line => drawn[line]);

    static void Main() {
        var options = new Dictionary<string, double> { ["size"] = 2 };
        Adapter.Serve(options, () => new Boxes((int)options["size"]));
    }
}
