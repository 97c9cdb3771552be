/* Decodes the cases on standard input and prints what it finds, for test_fuzz.py to judge.
 * Each buffer is allocated at its exact size, so the sanitizer sees a step past either end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "messages.h"

static void print_frame(void *context, uint8_t kind, const uint8_t *payload, size_t payload_bytes)
{
    uint8_t *exact = memcpy(malloc(payload_bytes), payload, payload_bytes);
    gw_flags flags = {0, 0, 0};
    (void)context;
    printf("%u:", kind);
    for (size_t at = 0; at < payload_bytes; at++)
        printf("%02x", exact[at]);
    if (gw_parse_flags(kind, exact, payload_bytes, &flags))
        printf(":%lu:%u:%u", (unsigned long)flags.heartbeat, flags.relays, flags.forced);
    putchar(' ');
    free(exact);
}

int main(void)
{
    struct {
        uint32_t max_payload_bytes, step, length;
    } job;
    while (fread(&job, sizeof job, 1, stdin) == 1) {
        uint8_t *wire = malloc(job.length), *buffer = malloc(GW_FRAME_BYTES(job.max_payload_bytes));
        gw_decoder decoder;
        if (fread(wire, 1, job.length, stdin) != job.length)
            return 1;
        gw_decoder_init(&decoder, buffer, GW_FRAME_BYTES(job.max_payload_bytes), print_frame, NULL);
        for (uint32_t at = 0; at < job.length; at += job.step)
            gw_decoder_feed(&decoder, wire + at, job.length - at < job.step ? job.length - at : job.step);
        gw_decoder_flush(&decoder);
        printf("%lu %lu\n", (unsigned long)decoder.damaged, (unsigned long)decoder.skipped_bytes);
        free(wire);
        free(buffer);
    }
    return 0;
}
