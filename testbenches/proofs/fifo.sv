// A FIFO is one flow. The prover picks the bit of the payloads that is followed.
//
// It names only the ports, so it fits a rewrite too. Raise the flow's limits for one that has more room
// or a longer latency.
module proof #(parameter WIDTH = @WIDTH@, DEPTH = @DEPTH@) (
  input wire clock, push_valid, pop_ready,
  input wire [WIDTH-1:0] push_data
);
  wire reset, push_ready, pop_valid;
  wire [WIDTH-1:0] pop_data;
  wire [$clog2(WIDTH + 1)-1:0] lane;
  any_reset resets (.*);
  any_constant #($bits(lane)) lanes (.clock, .value(lane));
  @MODULE@ fifo (
    .clock, .reset, .push_valid, .push_ready, .pop_valid, .pop_ready,
    @PUSH_DATA@,
    @POP_DATA@
  );

  flow #(.WIDTH(1), .CAPACITY(DEPTH + 1), .PATIENCE(1)) order (
    .clock, .reset, .unstalled(pop_ready),
    .enters(push_valid && push_ready), .entering(1'(push_data >> lane)),
    .leaves(pop_valid && pop_ready), .leaving(1'(pop_data >> lane))
  );
endmodule
