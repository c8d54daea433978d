#include "tables.h"

_Alignas(64) uint8_t pb_partition_8_lanes[256][8];
_Alignas(64) uint32_t pb_partition_4_lanes_in_halves[16][8];
_Alignas(64) uint8_t pb_partition_4_lanes_in_bytes[16][16];
_Alignas(64) uint8_t pb_partition_2_lanes_in_bytes[4][16];

#define FILL(table, lanes, parts)                                                         \
    for (int mask = 0; mask < 1 << lanes; mask++)                                         \
        for (int chosen = 1, next = 0; chosen >= 0; chosen--)                             \
            for (int part = 0; part < lanes * parts; part++)                              \
                if ((mask >> part / parts & 1) == chosen) table[mask][next++] = (uint8_t)part

__attribute__((constructor)) static void fill_tables(void) {
    FILL(pb_partition_8_lanes, 8, 1);
    FILL(pb_partition_4_lanes_in_halves, 4, 2);
    FILL(pb_partition_4_lanes_in_bytes, 4, 4);
    FILL(pb_partition_2_lanes_in_bytes, 2, 8);
}
