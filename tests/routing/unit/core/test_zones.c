/* A router gets named zones only from the reader that it was made with. */
#include "common/base/zone.h"
#include "routing/unit/core/fixture.h"

/* Knows one zone, which the system does not. */
static shunt_status read_zone(void *calls, const char *name, void **bytes, size_t *len, shunt_error *err)
{
    ++*(int *)calls;
    return strcmp(name, "Moon/Base") == 0 ? shunt_system_zones.read(NULL, "Asia/Tokyo", bytes, len, err)
                                          : SHUNT_ERR_NOT_FOUND;
}

static void settings_schemas_and_queries_use_the_reader(void **state)
{
    fixture *f = *state;
    int calls = 0;
    shunt_router_free(f->router);
    assert_ok(shunt_router_new_with_zones(read_zone, &calls, &f->router, &f->err), f->err);
    assert_ok(shunt_router_set(f->router, "shunt.time.zone", "Moon/Base", &f->err), f->err);
    assert_int_equal(shunt_router_set(f->router, "shunt.time.zone", "Asia/Tokyo", &f->err), SHUNT_ERR_INVALID);
    assert_int_equal(shunt_router_set(f->router, "shunt.time.zone", "../etc/passwd", &f->err), SHUNT_ERR_INVALID);
    assert_int_equal(calls, 2);

    fixture_put(f, "CONFIGS/PARTICIPANT/Server_a_1", "{}");
    fixture_put(f, "PROPERTYSTORE/SCHEMAS/t",
                "{'simpleFields':{'schemaJSON':'{`dateTimeFieldSpecs`:[{`name`:`d`,"
                "`dataType`:`STRING`,`format`:`SIMPLE_DATE_FORMAT|yyyy-MM-dd HH|Moon/Base`}]}'}}");
    fixture_put(f, "PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE",
                "{'simpleFields':{'tableType':'OFFLINE','tenants':'{}','metadata':'{}','tableIndexConfig':'{}',"
                "'segmentsConfig':'{`timeColumnName`:`d`}','routing':'{`segmentPrunerTypes`:[`time`]}'}}");
    fixture_both(f, "s1:a s2:a");
    fixture_metadata(f, "s1", 1, 0);
    fixture_metadata(f, "s2", 2, 0);
    fixture_commit(f);
    assert_string_equal(fixture_route(f, "SELECT * FROM t WHERE d = '1970-01-02 09'"), "s1@a");
    assert_string_equal(
        fixture_route(f, "SELECT * FROM t WHERE d = toDateTime(86400000, 'yyyy-MM-dd HH', 'Moon/Base')"), "s1@a");
}

static void without_a_reader_only_offsets_are_known(void **state)
{
    fixture *f = *state;
    shunt_router_free(f->router);
    assert_ok(shunt_router_new_with_zones(NULL, NULL, &f->router, &f->err), f->err);
    assert_ok(shunt_router_set(f->router, "shunt.time.zone", "GMT+09:00", &f->err), f->err);
    assert_int_equal(shunt_router_set(f->router, "shunt.time.zone", "Asia/Tokyo", &f->err), SHUNT_ERR_INVALID);
    assert_non_null(strstr(f->err.message, "only offsets"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(settings_schemas_and_queries_use_the_reader),
        FIXTURE_TEST(without_a_reader_only_offsets_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
