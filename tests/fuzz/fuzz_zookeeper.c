/* What a ZooKeeper server sends: a handshake, and then the replies to a listing, a stat and a batch, among events. */
#include "fuzz/fuzz.h"
#include "routing/zookeeper/fetch.h"

static shunt_status ignore_bytes(void *context, shunt_str bytes, shunt_error *err)
{
    (void)context;
    (void)err;
    FUZZ_CHECK(bytes.len > 0);
    return SHUNT_OK;
}

/* In pieces that split lengths and headers. */
static shunt_status give_bytes(void *context, void *to, size_t room, int wait_ms, size_t *got, shunt_error *err)
{
    (void)wait_ms;
    (void)err;
    shunt_reader *in = context;
    *got = SHUNT_MIN(SHUNT_MIN(room, in->left), 1 + in->left % 23);
    memcpy(to, shunt_reader_take(in, *got).ptr, *got);
    return SHUNT_OK;
}

static void hang_up(void *context)
{
    (void)context;
}

/* Each text that is decoded must be a part of the input. */
static void check_text(void *input, shunt_str text)
{
    const shunt_str *all = input;
    FUZZ_CHECK(text.len == 0 || memmem(all->ptr, all->len, text.ptr, text.len) != NULL);
}

static shunt_status take_result(void *input, size_t index, const shunt_zk_result *result, shunt_error *err)
{
    (void)err;
    FUZZ_CHECK(index < 2 && (result->outcome == SHUNT_ZK_FOUND || result->data.len == 0));
    check_text(input, result->data);
    return SHUNT_OK;
}

static bool converse(shunt_zk_session *session, shunt_str *input)
{
    shunt_error err;
    shunt_zk_reply reply;
    shunt_zk_listen(session, check_text, input);
    if (shunt_zk_ask(session, SHUNT_ZK_LIST, SHUNT_STR("/a"), &reply, &err) != SHUNT_OK) {
        return false;
    }
    for (shunt_str names = reply.result.data, name; names.len > 0;) {
        FUZZ_CHECK(shunt_zk_next_name(&names, &name));
        check_text(input, name);
    }
    shunt_zk_fetch fetch = {SHUNT_STR("/a"), (const char *[]){"b", "c"}, NULL, 2, take_result, input};
    return shunt_zk_ask(session, SHUNT_ZK_STAT, SHUNT_STR("/a"), &reply, &err) == SHUNT_OK &&
           shunt_zk_fetch_data(session, &fetch, &err) == SHUNT_OK && shunt_zk_wait(session, 0, &err) == SHUNT_OK;
}

bool fuzz_one(shunt_str input)
{
    shunt_reader in = shunt_reader_over(input);
    shunt_zk_session_options options = {.timeout_ms = 30000, .traffic = &(shunt_zk_traffic){0}};
    shunt_zk_transport transport = {ignore_bytes, give_bytes, hang_up, &in};
    shunt_zk_session *session;
    shunt_error err;
    bool accepted = shunt_zk_open(transport, &options, 1, &session, &err) == SHUNT_OK && converse(session, &input);
    shunt_zk_close(session);
    return accepted;
}
