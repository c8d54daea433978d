/* For each mask, the permutation that moves the chosen lanes to the front and keeps the order on
   both sides. A lane is split into as many parts as the target's permute instruction sees in it. */
#ifndef PB_TABLES_H
#define PB_TABLES_H

#include <stdint.h>

#pragma GCC visibility push(hidden)
extern uint8_t pb_partition_8_lanes[256][8];
extern uint32_t pb_partition_4_lanes_in_halves[16][8];
extern uint8_t pb_partition_4_lanes_in_bytes[16][16];
extern uint8_t pb_partition_2_lanes_in_bytes[4][16];
#pragma GCC visibility pop

#endif
