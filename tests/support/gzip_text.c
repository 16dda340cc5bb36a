#include "support/gzip_text.h"

#include "demo/sample/gzip.h"

void gzip_text(shunt_buf *out, shunt_str text)
{
    shunt_buf copy = {0};
    shunt_buf_append(&copy, text.ptr, text.len);
    shunt_gzip gzip;
    shunt_gzip_begin(&gzip, out);
    shunt_gzip_drain(&gzip, &copy, true);
    shunt_buf_fini(&copy);
}

void gzip_bomb(shunt_buf *out, const char *head, const char *unit, size_t mebibytes)
{
    shunt_buf text = {0};
    shunt_buf member = {0};
    while (text.len < 1 << 20) {
        shunt_buf_puts(&text, unit);
    }
    gzip_text(&member, shunt_buf_str(&text));
    gzip_text(out, shunt_str_of(head));
    for (size_t i = 0; i < mebibytes; i++) {
        shunt_buf_append(out, member.data, member.len);
    }
    shunt_buf_fini(&text);
    shunt_buf_fini(&member);
}
