// $mark. It is C99 and C++, uses no heap, and needs only -lm.
//
//   static ${name}_state agent;
//   ${name}_init(&agent, seed);
//   int action = ${name}_act(&agent, obs, legal, false);
//
// obs has ${NAME}_OBS_SIZE numbers, in the game's own units. legal says which of the
// ${NAME}_CHOICES actions are allowed; NULL allows them all. A call fails if obs is not finite,
// if legal allows no action, or if the seat is needed and not set.
//
$info

#ifndef ${NAME}_SPARRING_H
#define ${NAME}_SPARRING_H

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ${NAME}_OBS_SIZE $obs_size
#define ${NAME}_CHOICES $choices
#define ${NAME}_BRANCHES $branch_count
#define ${NAME}_CONTINUOUS_SIZE $continuous_size
#define ${NAME}_MEMORY_SIZE $memory_size
#define ${NAME}_NEEDS_SEAT $needs_seat
#define ${NAME}_HAS_VALUE $has_value
#define ${NAME}_FAILED INT_MIN

// One player. Its first three arrays have a spare entry, since C has no empty arrays.
typedef struct {
    int seat;  // the seat that moves; set it after init if ${NAME}_NEEDS_SEAT
    int discrete[${NAME}_BRANCHES + 1];  // the last act's choice in each branch
    float continuous[${NAME}_CONTINUOUS_SIZE + 1];  // its continuous action, in the game's units
    float memory[${NAME}_MEMORY_SIZE + 1];  // what the agent remembers of this game
    uint32_t generator;

    // Working space, which holds nothing between calls.
$arrays
} ${name}_state;

// Call this first. The same seed gives the same moves.
static inline void ${name}_init(${name}_state *s, uint32_t seed);

// Call this when a game starts. It clears the memory.
static inline void ${name}_reset(${name}_state *s);

// Samples a move, or takes the likeliest if greedy, into s->discrete and s->continuous.
// Returns s->discrete[0], which is 0 if there is no discrete choice, or ${NAME}_FAILED.
static inline int ${name}_act(${name}_state *s, const float *obs, const bool *legal, bool greedy);

// The probability of each action, until the next call. Like act, this is a move: the memory
// advances. Returns NULL on failure, or if there is no discrete choice.
static inline const float *${name}_probs(${name}_state *s, const float *obs, const bool *legal);

// The return that the mover can expect. The memory does not advance.
// Returns NAN on failure, or without ${NAME}_HAS_VALUE.
static inline float ${name}_value(${name}_state *s, const float *obs, const bool *legal);

// The rest is the implementation.

static const int ${name}_seats[] = {${seats}-1};
static const int ${name}_sizes[] = {${sizes}0};
static const int ${name}_starts[] = {${starts}0};

static inline void ${name}_network(${name}_state *s);

// A counter, mixed as in MurmurHash3. The exports in JavaScript and C# draw the same numbers.
static inline double ${name}_uniform(${name}_state *s) {
    uint32_t z = s->generator += 0x9e3779b9u;
    z = (z ^ (z >> 16)) * 0x85ebca6bu;
    z = (z ^ (z >> 13)) * 0xc2b2ae35u;
    return ((z ^ (z >> 16)) + 0.5) / 4294967296.0;
}

static inline double ${name}_normal(${name}_state *s) {
    double radius = sqrt(-2 * log(${name}_uniform(s)));
    return radius * cos(6.283185307179586 * ${name}_uniform(s));
}

static inline bool ${name}_run(${name}_state *s, const float *obs, const bool *legal, bool noisy) {
    bool seated = !${NAME}_NEEDS_SEAT;
    for (int i = 0; i < $seat_count; i++) seated = seated || ${name}_seats[i] == s->seat;
    if (!seated || !obs) return false;
    for (int i = 0; i < ${NAME}_OBS_SIZE; i++) {
        if (!(fabsf(obs[i]) <= FLT_MAX)) return false;
        s->obs_in[i] = obs[i];
    }
    for (int b = 0, i = 0; b < ${NAME}_BRANCHES; b++) {
        float allowed = 0;
        for (int end = i + ${name}_sizes[b]; i < end; i++) {
            allowed += s->legal_in[i] = !legal || legal[i] ? 1.0f : 0.0f;
        }
        if (allowed == 0) return false;
    }
    s->seat_in[0] = (float)s->seat;
    memcpy(s->memory_in, s->memory, sizeof s->memory_in);
    for (int i = 0; i < ${NAME}_CONTINUOUS_SIZE; i++) s->noise_in[i] = noisy ? (float)${name}_normal(s) : 0;
    ${name}_network(s);
    return true;
}

static inline int ${name}_choose(${name}_state *s, int offset, int size, bool greedy) {
    int chosen = -1;
    double left = greedy ? DBL_MAX : ${name}_uniform(s);
    for (int i = offset; i < offset + size && left >= 0; i++) {
        if (s->legal_in[i] == 0) continue;
        if (chosen < 0 || s->probs_out[i] > (greedy ? s->probs_out[chosen] : 0)) chosen = i;
        left -= s->probs_out[i];
    }
    return chosen - offset;
}

static inline void ${name}_init(${name}_state *s, uint32_t seed) {
    memset(s, 0, sizeof *s);
    s->seat = -1;
    s->generator = seed;
}

static inline void ${name}_reset(${name}_state *s) {
    memset(s->memory, 0, sizeof s->memory);
}

static inline int ${name}_act(${name}_state *s, const float *obs, const bool *legal, bool greedy) {
    if (!${name}_run(s, obs, legal, !greedy)) return ${NAME}_FAILED;
    memcpy(s->memory, s->memory_out, sizeof s->memory_out);
    memcpy(s->continuous, s->action_out, sizeof s->action_out);
    for (int b = 0, offset = 0; b < ${NAME}_BRANCHES; offset += ${name}_sizes[b++]) {
        s->discrete[b] = ${name}_starts[b] + ${name}_choose(s, offset, ${name}_sizes[b], greedy);
    }
    return s->discrete[0];
}

static inline const float *${name}_probs(${name}_state *s, const float *obs, const bool *legal) {
    if (${NAME}_CHOICES == 0 || !${name}_run(s, obs, legal, false)) return NULL;
    memcpy(s->memory, s->memory_out, sizeof s->memory_out);
    return s->probs_out;
}

static inline float ${name}_value(${name}_state *s, const float *obs, const bool *legal) {
    return ${NAME}_HAS_VALUE && ${name}_run(s, obs, legal, false) ? s->value_out[0] : NAN;
}

// Copies blocks of a, or zeros where the index is -1.
static inline void ${name}_take(float *y, const float *a, const int *index, int count, int width) {
    for (int i = 0; i < count; i++) {
        int from = index[i] * width;
        for (int j = 0; j < width; j++) y[i * width + j] = from < 0 ? 0 : a[from + j];
    }
}

// A matrix product. Each weight is a whole number of units.
static inline void ${name}_dense(float *y, const float *a, const float *w, int rows, int inputs, int outputs, float unit) {
    for (int j = 0; j < rows * outputs; j++) y[j] = 0;
    for (int r = 0; r < rows; r++) {
        for (int k = 0; k < inputs; k++) {
            float x = a[r * inputs + k] * unit;
            if (x != 0) for (int j = 0; j < outputs; j++) y[r * outputs + j] += x * w[k * outputs + j];
        }
    }
}

// These two reduce the middle axis of a.
static inline void ${name}_sum(float *y, const float *a, int outer, int count, int inner) {
    for (int j = 0; j < outer * inner; j++) y[j] = 0;
    for (int r = 0, i = 0; r < outer; r++) {
        for (int k = 0; k < count; k++) {
            for (int j = r * inner; j < (r + 1) * inner; j++) y[j] += a[i++];
        }
    }
}

static inline void ${name}_largest(float *y, const float *a, int outer, int count, int inner) {
    for (int j = 0; j < outer * inner; j++) y[j] = -INFINITY;
    for (int r = 0, i = 0; r < outer; r++) {
        for (int k = 0; k < count; k++) {
            for (int j = r * inner; j < (r + 1) * inner; j++) y[j] = fmaxf(y[j], a[i++]);
        }
    }
}

// The weights, and the indices for take.
$constants

static inline void ${name}_network(${name}_state *s) {
$statements
}

#endif
