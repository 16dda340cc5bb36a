import static org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory.ATTRIBUTE;
import static org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory.FIELD;
import static org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory.TAG;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.iotdb.commons.path.PartialPath;
import org.apache.iotdb.commons.queryengine.plan.planner.plan.node.PlanNodeId;
import org.apache.iotdb.commons.schema.table.column.TsTableColumnCategory;
import org.apache.iotdb.db.pipe.sink.payload.evolvable.request.PipeTransferTabletBatchReqV2;
import org.apache.iotdb.db.pipe.sink.payload.evolvable.request.PipeTransferTabletInsertNodeReqV2;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertRowNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertRowsNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.InsertTabletNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalInsertRowNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalInsertRowsNode;
import org.apache.iotdb.db.queryengine.plan.planner.plan.node.write.RelationalInsertTabletNode;
import org.apache.iotdb.service.rpc.thrift.TPipeTransferReq;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.utils.BitMap;
import org.apache.tsfile.write.schema.MeasurementSchema;

/**
 * Prints the requests in which a pipe sends inserts that it has not flushed yet: one for each kind of plan node, and then
 * a batch of them all. A line has a request's type, and its body in hex.
 */
public final class PlanNodes {
    static final PlanNodeId ID = new PlanNodeId("7");
    static final String[] NAMES = {"id", "rpm", "model"};
    static final TSDataType[] TYPES = {TSDataType.STRING, TSDataType.INT32, TSDataType.STRING};
    static final TsTableColumnCategory[] CATEGORIES = {TAG, FIELD, ATTRIBUTE};

    static Binary text(String text) {
        return new Binary(text, StandardCharsets.UTF_8);
    }

    static Object[] values(int time) {
        return new Object[] {text("é"), time, time % 2 == 0 ? text("m") : null};
    }

    static InsertRowNode row(boolean ofTable, int time) throws Exception {
        return ofTable
                ? new RelationalInsertRowNode(ID, path(true), true, NAMES, TYPES, time, values(time), false, CATEGORIES)
                : new InsertRowNode(ID, path(false), false, NAMES, TYPES, time, values(time), false);
    }

    static PartialPath path(boolean ofTable) throws Exception {
        return ofTable ? new PartialPath("pumps", false) : new PartialPath("root.plant.`d-1`");
    }

    /** Its times are 0 and 1 for one row each, 2 and 3 for a node of rows, and 4 and 5 for a tablet. */
    static List<InsertNode> nodes(boolean ofTable) throws Exception {
        MeasurementSchema[] schemas = new MeasurementSchema[NAMES.length];
        for (int i = 0; i < NAMES.length; i++) {
            schemas[i] = new MeasurementSchema(NAMES[i], TYPES[i]);
        }
        InsertRowNode withSchemas = row(ofTable, 1);
        withSchemas.setMeasurementSchemas(schemas);
        InsertRowsNode rows = ofTable ? new RelationalInsertRowsNode(ID) : new InsertRowsNode(ID);
        rows.addOneInsertRowNode(row(ofTable, 2), 0);
        rows.addOneInsertRowNode(row(ofTable, 3), 1);
        long[] times = {4, 5};
        BitMap[] nulls = {null, null, new BitMap(2)};
        nulls[2].mark(1);
        Object[] columns = {new Binary[] {text("é"), text("é")}, new int[] {4, 5}, new Binary[] {text("m"), null}};
        InsertTabletNode tablet = ofTable
                ? new RelationalInsertTabletNode(ID, path(true), true, NAMES, TYPES, times, nulls, columns, 2, CATEGORIES)
                : new InsertTabletNode(ID, path(false), false, NAMES, TYPES, times, nulls, columns, 2);
        tablet.setMeasurementSchemas(schemas);
        return List.of(row(ofTable, 0), withSchemas, rows, tablet);
    }

    static void print(TPipeTransferReq request) {
        System.out.println("request " + request.type + " " + HexFormat.of().formatHex(request.getBody()));
    }

    public static void main(String[] arguments) throws Exception {
        List<ByteBuffer> all = new ArrayList<>();
        List<String> databases = new ArrayList<>();
        for (String database : List.of("root.plant", "plant")) {
            for (InsertNode node : nodes(database.equals("plant"))) {
                print(PipeTransferTabletInsertNodeReqV2.toTPipeTransferReq(node, database));
                all.add(node.serializeToByteBuffer());
                databases.add(database);
            }
        }
        print(PipeTransferTabletBatchReqV2.toTPipeTransferReq(all, List.of(), databases, List.of()));
    }
}
