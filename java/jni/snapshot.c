/* Reading a snapshot. */
#include "glue.h"

static jlong acquire(JNIEnv *env, jclass class, jlong router)
{
    (void)class;
    shunt_error err;
    const shunt_snapshot *snapshot;
    glue_check(env, shunt_snapshot_acquire(glue_pointer(router), &snapshot, &err), &err);
    return glue_handle(snapshot);
}

static void release(JNIEnv *env, jclass class, jlong snapshot)
{
    (void)env, (void)class;
    shunt_snapshot_release(glue_pointer(snapshot));
}

static jlong find_table(JNIEnv *env, jclass class, jlong snapshot, jbyteArray name_array)
{
    (void)class;
    const shunt_table *table = NULL;
    const char *name = glue_borrow(env, name_array);
    bool found = name != NULL && shunt_snapshot_find_table(glue_pointer(snapshot), name, &table, NULL) == SHUNT_OK;
    glue_give_back(env, name_array, name);
    return found ? glue_handle(table) : 0;
}

static jint server_limit(JNIEnv *env, jclass class, jlong snapshot)
{
    (void)env, (void)class;
    return (jint)shunt_snapshot_server_limit(glue_pointer(snapshot));
}

static jbyteArray server_name(JNIEnv *env, jclass class, jlong snapshot, jint server)
{
    (void)class;
    return glue_text(env, shunt_snapshot_server_name(glue_pointer(snapshot), (uint32_t)server));
}

static jbyteArray segment_name(JNIEnv *env, jclass class, jlong table, jint segment)
{
    (void)class;
    return glue_text(env, shunt_table_segment_name(glue_pointer(table), (uint32_t)segment));
}

static jint next_renamed(JNIEnv *env, jclass class, jlong table, jlong earlier, jint after)
{
    (void)env, (void)class;
    return (jint)shunt_table_next_renamed(glue_pointer(table), glue_pointer(earlier), (uint32_t)after);
}

static jint segments_on(JNIEnv *env, jclass class, jlong table, jint server)
{
    (void)env, (void)class;
    return (jint)shunt_table_segments_on(glue_pointer(table), (uint32_t)server);
}

static shunt_table_state state_of(jlong table)
{
    shunt_table_state state = {.size = sizeof state};
    shunt_table_get_state(glue_pointer(table), &state);
    return state;
}

/* In the order of TableState.Number. */
static jlongArray table_numbers(JNIEnv *env, jclass class, jlong table)
{
    (void)class;
    shunt_table_state state = state_of(table);
    const jlong numbers[] = {
        (jlong)state.version,
        state.routed,
        state.disabled,
        state.percent_of_replicas,
        state.segments_at_min_percent,
        state.segments_without_redundancy,
        state.unavailable_segments,
        state.time_value_ms,
        state.max_end_ms,
        state.partition_count,
        (jlong)state.partition_version,
        (jlong)state.replicated_version,
        state.query_timeout_ms,
    };
    jlongArray array = (*env)->NewLongArray(env, GLUE_COUNT(numbers));
    if (array != NULL) {
        (*env)->SetLongArrayRegion(env, array, 0, GLUE_COUNT(numbers), numbers);
    }
    return array;
}

/* In the order of TableState.Text. */
static jbyteArray table_text(JNIEnv *env, jclass class, jlong table, jint which)
{
    (void)class;
    shunt_table_state state = state_of(table);
    const char *texts[] = {state.stale_path, state.stale_cause, state.time_column,
                           state.time_value, state.time_fault,  state.partition_column};
    return glue_text(env, (size_t)which < GLUE_COUNT(texts) ? texts[which] : NULL);
}

static jobjectArray list_partition(JNIEnv *env, jclass class, jlong snapshot, jlong table, jint id)
{
    (void)class;
    shunt_error err;
    shunt_partition *partition;
    shunt_status status =
        shunt_partition_new(glue_pointer(snapshot), glue_pointer(table), (uint32_t)id, &partition, &err);
    if (!glue_check(env, status, &err)) {
        return NULL;
    }
    jobjectArray lists = glue_new_lists(env, 3);
    bool filled = lists != NULL && glue_set_list(env, lists, 0, partition->segments) &&
                  glue_set_list(env, lists, 1, partition->replicated_segments) &&
                  glue_set_list(env, lists, 2, partition->servers);
    shunt_partition_free(partition);
    return filled ? lists : NULL;
}

bool glue_register_snapshot(JNIEnv *env, jclass native)
{
    static const JNINativeMethod methods[] = {
        GLUE_METHOD("acquire", "(J)J", acquire),
        GLUE_METHOD("release", "(J)V", release),
        GLUE_METHOD("findTable", "(J[B)J", find_table),
        GLUE_METHOD("serverLimit", "(J)I", server_limit),
        GLUE_METHOD("serverName", "(JI)[B", server_name),
        GLUE_METHOD("segmentName", "(JI)[B", segment_name),
        GLUE_METHOD("nextRenamed", "(JJI)I", next_renamed),
        GLUE_METHOD("segmentsOn", "(JI)I", segments_on),
        GLUE_METHOD("tableNumbers", "(J)[J", table_numbers),
        GLUE_METHOD("tableText", "(JI)[B", table_text),
        GLUE_METHOD("partition", "(JJI)[[I", list_partition),
    };
    return (*env)->RegisterNatives(env, native, methods, GLUE_COUNT(methods)) == JNI_OK;
}
