/* The two forms in which an IoTDB's pipe sends rows: TsFile's tablet, and the plan node of an insert. Both are
 * internal to IoTDB, and laid out as its release 2.0 has them. Threads: the decoder's. */
#ifndef SHUNT_PIPE_WIRE_TRANSFER_ROWS_H
#define SHUNT_PIPE_WIRE_TRANSFER_ROWS_H

#include "pipe/wire/requests.h"

/* Absent for Java's null. */
shunt_str shunt_transfer_string(shunt_reader *in);

/* Reads one, with what follows it up to its database, and adds its rows to the decoder's insert. They may point into
 * the bytes. If those are malformed, it fails the reader, and its result means nothing. */
typedef shunt_code shunt_transfer_reader(shunt_decoder *decoder, shunt_reader *in, shunt_error *err);

SHUNT_MUST_CHECK shunt_code shunt_transfer_read_tablet(shunt_decoder *decoder, shunt_reader *in, shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_transfer_read_node(shunt_decoder *decoder, shunt_reader *in, shunt_error *err);

#endif
