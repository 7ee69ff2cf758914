// A FIFO of depth 4 is one flow, and a stalled payload holds still.
module proof (input wire clock, push_valid, pop_ready, input wire [3:0] push_data);
  wire reset, push_ready, pop_valid;
  wire [3:0] pop_data;
  any_reset resets (.*);
  tesla_fifo fifo (.clock, .reset, .push_valid, .push_data, .push_ready, .pop_valid, .pop_data, .pop_ready);

  flow #(.WIDTH(4), .CAPACITY(5), .PATIENCE(1)) order (
    .clock, .reset, .unstalled(pop_ready),
    .enters(push_valid && push_ready), .entering(push_data),
    .leaves(pop_valid && pop_ready), .leaving(pop_data)
  );

  reg stalled = 0;
  reg [3:0] offered = 0;
  always @(posedge clock) {stalled, offered} <= {!reset && pop_valid && !pop_ready, pop_data};
  always @* if (stalled) assert (pop_valid && pop_data == offered);
endmodule
