/* POST /api/v1/audit */
#include "routing/audit/audit.h"
#include "routing/audit/audit_json.h"
#include "routing/daemon/call_queue.h"

static shunt_status read_options(const shunt_call *call, shunt_audit_options *out, shunt_error *err)
{
    const char *unread = shunt_http_query(call->request, "showUnread");
    *out = (shunt_audit_options){.lists_unread = unread != NULL && strcmp(unread, "false") != 0,
                                 .max_bytes = SHUNT_MAX_POSTED_LOG_BYTES};
    if (shunt_audit_order_parse(shunt_http_query(call->request, "sort"), &out->order, err) != SHUNT_OK) {
        shunt_error_wrap(err, "sort");
        return SHUNT_ERR_INVALID;
    }
    if (shunt_call_route_options(call, &out->route, err) != SHUNT_OK ||
        shunt_call_number(call, "logLength", INT32_MAX, &out->log_length, err) != SHUNT_OK) {
        return err->status;
    }
    return SHUNT_OK;
}

static shunt_status audit_body(shunt_call *call, shunt_audit *audit, shunt_error *err)
{
    const shunt_audit_findings *findings;
    shunt_audit_begin_file(audit, "the log");
    if (shunt_audit_feed(audit, (shunt_str){call->body.data, call->body.len}, err) != SHUNT_OK ||
        shunt_audit_end_file(audit, err) != SHUNT_OK || shunt_audit_finish(audit, &findings, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_fini(&call->body);
    shunt_buf_putc(&call->answer.text, '{');
    shunt_write_audit(&call->answer.text, findings);
    shunt_buf_putc(&call->answer.text, '}');
    return SHUNT_OK;
}

static shunt_status ask_audit(shunt_call *call, shunt_error *err)
{
    if (call->body.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "Send a broker's query log, or some SQL, as the body");
    }
    shunt_audit_options options;
    shunt_audit *audit = NULL;
    bool done = read_options(call, &options, err) == SHUNT_OK &&
                shunt_audit_new(call->snapshot, &options, &audit, err) == SHUNT_OK &&
                audit_body(call, audit, err) == SHUNT_OK;
    shunt_audit_free(audit);
    return done ? SHUNT_OK : err->status;
}

SHUNT_LONG_CALL_HANDLER(post_audit, ask_audit)

const shunt_http_route shunt_audit_routes[] = {{"POST", "/api/v1/audit", post_audit, false}, {0}};
