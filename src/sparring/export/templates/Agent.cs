// $mark. It needs only .NET Standard 2.1, and a move allocates nothing.
//
//   var agent = new Sparring.$name();
//   int action = agent.Act(obs, legal);
//
// obs has ObsSize numbers, in the game's own units. legal says which of the Choices actions are
// allowed; null allows them all. Use each instance from one thread at a time.
//
$info

namespace Sparring
{
    using global::System;

    public sealed class $name
    {
        public const int ObsSize = $obs_size;
        public const int Choices = $choices;
        public static readonly bool NeedsSeat = $needs_seat;
        public static readonly bool HasValue = $has_value;

        /// <summary>The seat that moves. Set it if NeedsSeat.</summary>
        public int Seat = -1;

        /// <summary>What the agent remembers of this game.</summary>
        public readonly float[] Memory = new float[$memory_size];

        /// <summary>The last Act's choice in each branch.</summary>
        public readonly int[] Discrete = new int[$branch_count];

        /// <summary>The last Act's continuous action, in the game's units.</summary>
        public readonly float[] Continuous = new float[$continuous_size];

        static readonly int[] seats = { $seats};
        static readonly int[] sizes = { $sizes};
        static readonly int[] starts = { $starts};
        uint state;

        public $name() : this(Guid.NewGuid().GetHashCode()) { }

        /// <summary>The same seed gives the same moves.</summary>
        public $name(int seed) { state = unchecked((uint)seed); }

        /// <summary>Call this when a game starts. It clears the memory.</summary>
        public void Reset() { Array.Clear(Memory, 0, Memory.Length); }

        /// <summary>
        /// The probability of each action, in an array that the next call overwrites.
        /// Like Act, this is a move: the memory advances.
        /// </summary>
        public float[] Probs(float[] obs, bool[] legal = null)
        {
            if (sizes.Length == 0) throw new InvalidOperationException("This agent's actions are continuous. Use Act.");
            run(obs, legal, false);
            memory_out.CopyTo(Memory, 0);
            return probs_out;
        }

        /// <summary>
        /// Samples a move, or takes the likeliest if greedy, into Discrete and Continuous.
        /// Returns Discrete[0], or 0 if there is none.
        /// </summary>
        public int Act(float[] obs, bool[] legal = null, bool greedy = false)
        {
            run(obs, legal, !greedy);
            memory_out.CopyTo(Memory, 0);
            action_out.CopyTo(Continuous, 0);
            for (int b = 0, offset = 0; b < sizes.Length; offset += sizes[b++])
                Discrete[b] = starts[b] + choose(offset, sizes[b], greedy);
            return sizes.Length > 0 ? Discrete[0] : 0;
        }

        /// <summary>The return that the mover can expect. The memory does not advance.</summary>
        public float Value(float[] obs, bool[] legal = null)
        {
            if (!HasValue) throw new InvalidOperationException("This agent was stored without a value. Train on from it with --init-from.");
            run(obs, legal, false);
            return value_out[0];
        }

        void run(float[] obs, bool[] legal, bool noisy)
        {
            if (obs == null || obs.Length != ObsSize) throw new ArgumentException("obs must have $obs_size numbers.");
            if (legal != null && legal.Length != Choices) throw new ArgumentException("legal must have $choices entries.");
            if (NeedsSeat && !plays(Seat)) throw new InvalidOperationException("Set Seat to one of " + string.Join(", ", seats) + ".");
            for (int i = 0; i < ObsSize; i++)
            {
                if (!(MathF.Abs(obs[i]) <= float.MaxValue)) throw new ArgumentException("obs must hold finite numbers.");
                obs_in[i] = obs[i];
            }
            for (int b = 0, i = 0; b < sizes.Length; b++)
            {
                float allowed = 0;
                for (int end = i + sizes[b]; i < end; i++) allowed += legal_in[i] = legal == null || legal[i] ? 1 : 0;
                if (allowed == 0) throw new ArgumentException("legal allows no action.");
            }
            seat_in[0] = Seat;
            Memory.CopyTo(memory_in, 0);
            for (int i = 0; i < noise_in.Length; i++) noise_in[i] = noisy ? (float)normal() : 0;
            network();
        }

        static bool plays(int seat)
        {
            foreach (int each in seats) if (each == seat) return true;
            return false;
        }

        int choose(int offset, int size, bool greedy)
        {
            int chosen = -1;
            double left = greedy ? double.PositiveInfinity : uniform();
            for (int i = offset; i < offset + size && left >= 0; i++)
            {
                if (legal_in[i] == 0) continue;
                if (chosen < 0 || probs_out[i] > (greedy ? probs_out[chosen] : 0)) chosen = i;
                left -= probs_out[i];
            }
            return chosen - offset;
        }

        // A counter, mixed as in MurmurHash3. The exports in JavaScript and C draw the same numbers.
        double uniform()
        {
            unchecked
            {
                uint z = state += 0x9e3779b9;
                z = (z ^ (z >> 16)) * 0x85ebca6b;
                z = (z ^ (z >> 13)) * 0xc2b2ae35;
                return ((z ^ (z >> 16)) + 0.5) / 4294967296.0;
            }
        }

        double normal()
        {
            double radius = Math.Sqrt(-2 * Math.Log(uniform()));
            return radius * Math.Cos(2 * Math.PI * uniform());
        }

        void network()
        {
$statements
        }

        // Copies blocks of a, or zeros where the index is -1.
        static void take(float[] y, float[] a, int[] index, int count, int width)
        {
            for (int i = 0; i < count; i++)
            {
                int from = index[i] * width;
                for (int j = 0; j < width; j++) y[i * width + j] = from < 0 ? 0 : a[from + j];
            }
        }

        // A matrix product. Each weight is a whole number of units.
        static void dense(float[] y, float[] a, float[] w, int rows, int inputs, int outputs, float unit)
        {
            Array.Clear(y, 0, y.Length);
            for (int r = 0; r < rows; r++)
                for (int k = 0; k < inputs; k++)
                {
                    float x = a[r * inputs + k] * unit;
                    int to = r * outputs, from = k * outputs;
                    if (x != 0) for (int j = 0; j < outputs; j++) y[to + j] += x * w[from + j];
                }
        }

        // These two reduce the middle axis of a.
        static void sum(float[] y, float[] a, int outer, int count, int inner)
        {
            Array.Clear(y, 0, y.Length);
            for (int r = 0, i = 0; r < outer; r++)
                for (int k = 0; k < count; k++)
                    for (int j = r * inner; j < (r + 1) * inner; j++) y[j] += a[i++];
        }

        static void largest(float[] y, float[] a, int outer, int count, int inner)
        {
            for (int j = 0; j < y.Length; j++) y[j] = float.NegativeInfinity;
            for (int r = 0, i = 0; r < outer; r++)
                for (int k = 0; k < count; k++)
                    for (int j = r * inner; j < (r + 1) * inner; j++) y[j] = MathF.Max(y[j], a[i++]);
        }

        // Working space, which holds nothing between calls.
$arrays

        // The weights, and the indices for take.
$constants
    }
}
