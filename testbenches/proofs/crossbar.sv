// A crossbar between two TPCs of one SM and two partitions: each pair of an input and an output is
// one flow, in both directions. Flits are told apart by a bit of their tags, and requests by the
// low bits of their addresses too. The inputs that are left open here may be anything.
module proof (
  input wire clock,
  input wire [1:0] request_valid, request_mark, partition_ready,
  input wire [4:0] address0, address1,
  input wire [1:0] response_valid, response_mark, response_tpc, tpc_ready
);
  wire reset;
  wire [1:0] request_ready, partition_valid, response_ready, tpc_valid;
  wire [7:0] sm0, sm1, request_tag0, request_tag1, response_tag0, response_tag1;
  wire [26:0] local0, local1;
  any_reset resets (.*);

  // A request names its SM. A response's partition is put in its tag.
  @MODULE@ crossbar (
    .clock, .reset,
    .from_tpcs0_valid(request_valid[0]), .from_tpcs0_ready(request_ready[0]),
    .from_tpcs0_data_sm(8'd0), .from_tpcs0_data_message_tag({7'd0, request_mark[0]}),
    .from_tpcs0_data_message_address({22'd0, address0}),
    .from_tpcs1_valid(request_valid[1]), .from_tpcs1_ready(request_ready[1]),
    .from_tpcs1_data_sm(8'd1), .from_tpcs1_data_message_tag({7'd0, request_mark[1]}),
    .from_tpcs1_data_message_address({22'd0, address1}),
    .to_partitions0_valid(partition_valid[0]), .to_partitions0_ready(partition_ready[0]),
    .to_partitions0_data_sm(sm0), .to_partitions0_data_message_tag(request_tag0),
    .to_partitions0_data_message_address(local0),
    .to_partitions1_valid(partition_valid[1]), .to_partitions1_ready(partition_ready[1]),
    .to_partitions1_data_sm(sm1), .to_partitions1_data_message_tag(request_tag1),
    .to_partitions1_data_message_address(local1),

    .from_partitions0_valid(response_valid[0]), .from_partitions0_ready(response_ready[0]),
    .from_partitions0_data_sm({7'd0, response_tpc[0]}),
    .from_partitions0_data_message_tag({7'd0, response_mark[0]}),
    .from_partitions1_valid(response_valid[1]), .from_partitions1_ready(response_ready[1]),
    .from_partitions1_data_sm({7'd0, response_tpc[1]}),
    .from_partitions1_data_message_tag({7'd1, response_mark[1]}),
    .to_tpcs0_valid(tpc_valid[0]), .to_tpcs0_ready(tpc_ready[0]),
    .to_tpcs0_data_message_tag(response_tag0),
    .to_tpcs1_valid(tpc_valid[1]), .to_tpcs1_ready(tpc_ready[1]),
    .to_tpcs1_data_message_tag(response_tag1)
  );

  genvar t, p;
  for (t = 0; t < 2; t = t + 1) for (p = 0; p < 2; p = p + 1) begin : pair
    wire [4:0] address = t ? address1 : address0;
    wire [7:0] sm = p ? sm1 : sm0;
    wire [7:0] tag = t ? response_tag1 : response_tag0;

    // Bit 3 of a sector's address picks its partition, and is gone from the address there.
    flow #(.WIDTH(5), .CAPACITY(2), .PATIENCE(2)) requests (
      .clock, .reset, .unstalled(&partition_ready),
      .enters(request_valid[t] && request_ready[t] && address[3] == p),
      .entering({request_mark[t], address[4], address[2:0]}),
      .leaves(partition_valid[p] && partition_ready[p] && sm == t),
      .leaving(p ? {request_tag1[0], local1[3:0]} : {request_tag0[0], local0[3:0]})
    );
    flow #(.WIDTH(1), .CAPACITY(5), .PATIENCE(6)) responses (
      .clock, .reset, .unstalled(&tpc_ready),
      .enters(response_valid[p] && response_ready[p] && response_tpc[p] == t),
      .entering(response_mark[p]),
      .leaves(tpc_valid[t] && tpc_ready[t] && tag[1] == p),
      .leaving(tag[0])
    );
  end
endmodule
