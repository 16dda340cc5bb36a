/* What the guard is sent or reads: an AdmissionReview, a script's call, or the stored reservations.
 * Words from: routing/reservations/request.c routing/reservations/pod.c routing/reservations/ledger.c */
#include "fuzz/fuzz.h"
#include "routing/reservations/ledger.h"
#include "routing/reservations/request.h"

static bool try_request(shunt_str input, shunt_request_kind kind)
{
    shunt_request request = {0};
    shunt_error err;
    bool accepted = (kind == SHUNT_ASK_ADMISSION ? shunt_request_parse_admission(&request, input, &err)
                                                 : shunt_request_parse_call(&request, kind, input, &err)) == SHUNT_OK;
    if (accepted) {
        shunt_buf answer = {0};
        bool runs = shunt_pod_runs(&request.pod, SHUNT_STR("Server_p-0.p.pinot.svc_8098"));
        shunt_request_settle(&request, runs ? SHUNT_REFUSED : SHUNT_OVERRIDDEN, "%s", request.holder);
        shunt_request_write_answer(&request, &answer);
        json_t *parsed = json_loadb(answer.data, answer.len, 0, NULL);
        FUZZ_CHECK(parsed != NULL);
        json_decref(parsed);
        shunt_buf_fini(&answer);
    }
    shunt_request_fini(&request);
    return accepted;
}

static bool try_ledger(shunt_str input)
{
    shunt_ledger first = {0}, second = {0};
    shunt_buf once = {0}, twice = {0};
    shunt_error err;
    bool accepted = shunt_ledger_parse(&first, input, &err) == SHUNT_OK;
    if (accepted && shunt_ledger_write(&first, &once, &err) == SHUNT_OK) {
        FUZZ_CHECK(shunt_ledger_parse(&second, shunt_buf_str(&once), &err) == SHUNT_OK &&
                   shunt_ledger_write(&second, &twice, &err) == SHUNT_OK && second.count == first.count &&
                   shunt_str_equal(shunt_buf_str(&once), shunt_buf_str(&twice)));
    }
    shunt_ledger_fini(&first);
    shunt_ledger_fini(&second);
    shunt_buf_fini(&once);
    shunt_buf_fini(&twice);
    return accepted;
}

bool fuzz_one(shunt_str input)
{
    bool is_review = try_request(input, SHUNT_ASK_ADMISSION), is_call = try_request(input, SHUNT_ASK_RESERVE);
    return try_ledger(input) || is_review || is_call;
}
