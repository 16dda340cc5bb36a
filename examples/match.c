/* Builds the event of one insert, and finds the pipes that want some of it.
 *
 *     cc match.c $(pkg-config --cflags --libs shunt) -o match && ./match */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <shunt/event.h>

enum { PIPES = 3, CACHE_BYTES = 1 << 20 };

static const char *const pipe_paths[PIPES] = {"root.plant.**", "root.*.pump*.rpm", "root.office.**"};

/* Names as they lie in a Thrift frame: each follows its length, of four bytes. */
#define NAMES(literal)                                                                                                 \
    {                                                                                                                  \
        (literal), sizeof(literal) - 1                                                                                 \
    }

static const struct {
    const char *device;
    shunt_name_list names;
} rows[] = {
    {"root.plant.pump1", NAMES("\0\0\0\4temp")},
    {"root.plant.fan1", NAMES("\0\0\0\3rpm")},
    {"root.plant.pump1", NAMES("\0\0\0\3rpm\0\0\0\4temp")},
};

static void check(shunt_status status, const shunt_error *err)
{
    if (status != SHUNT_OK) {
        fprintf(stderr, "match: %s\n", err->message);
        exit(EXIT_FAILURE);
    }
}

static void print_event(const shunt_event *event)
{
    for (size_t i = 0; i < shunt_event_device_count(event); i++) {
        const shunt_event_device *device = shunt_event_device_at(event, i);
        printf("%.*s:", (int)device->path_len, device->path);
        shunt_name_list names = device->names;
        const char *name;
        size_t len;
        while (shunt_name_list_next(&names, &name, &len)) {
            if (name != NULL) {
                printf(" %.*s", (int)len, name);
            }
        }
        putchar('\n');
    }
}

int main(void)
{
    shunt_error err;
    shunt_pattern *patterns[PIPES];
    for (size_t i = 0; i < PIPES; i++) {
        check(shunt_pattern_new(&patterns[i], &err), &err);
        check(shunt_pattern_add(patterns[i], SHUNT_PATTERN_INCLUDE, pipe_paths[i], strlen(pipe_paths[i]), &err), &err);
    }
    shunt_matcher *matcher;
    shunt_event *event;
    check(shunt_matcher_new((const shunt_pattern *const *)patterns, PIPES, CACHE_BYTES, &matcher, &err), &err);
    check(shunt_event_new(&event, &err), &err);

    /* For each insert. */
    shunt_event_reset(event);
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        check(shunt_event_add(event, rows[i].device, strlen(rows[i].device), rows[i].names, &err), &err);
    }
    check(shunt_event_finish(event, &err), &err);
    print_event(event);

    const uint32_t *wanting;
    size_t count;
    check(shunt_matcher_match(matcher, event, &wanting, &count, &err), &err);
    for (size_t i = 0; i < count; i++) {
        printf("wanted by %s\n", pipe_paths[wanting[i]]);
    }

    shunt_event_free(event);
    shunt_matcher_free(matcher);
    for (size_t i = 0; i < PIPES; i++) {
        shunt_pattern_free(patterns[i]);
    }
    return EXIT_SUCCESS;
}
