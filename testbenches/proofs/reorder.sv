// Batches end in any order. Each is released once, only after its end, in the order of their starts,
// and soon if all have ended. The ring has four buffers, and uses two at once.
module proof (
  input wire clock, wants, ends, oldest_ready,
  input wire [4:0] last_thread,
  input wire [1:0] ending
);
  wire reset, vacant_valid, oldest_valid;
  wire [4:0] vacant_data, oldest_data_buffer, oldest_data_last_thread;
  any_reset resets (.*);

  // The batches that run.
  reg [3:0] running = 0;
  wire starts = wants && vacant_valid, ended = ends && running[ending];
  wire leaves = oldest_valid && oldest_ready;
  always @(posedge clock)
    running <= reset ? 0 : running & ~(4'(ended) << ending) | 4'(starts) << vacant_data;

  @MODULE@ ring (
    .clock, .reset, .capacity(6'd2), .vacant_valid, .vacant_data,
    .start_valid(starts), .start_data(last_thread), .ended_valid(ended), .ended_data({3'd0, ending}),
    .oldest_valid, .oldest_ready, .oldest_data_buffer, .oldest_data_last_thread, .frees(leaves)
  );

  flow #(.WIDTH(2), .CAPACITY(2), .PATIENCE(1)) order (
    .clock, .reset, .unstalled(oldest_ready && running == 0),
    .enters(starts), .entering({vacant_data[0], last_thread[0]}),
    .leaves, .leaving({oldest_data_buffer[0], oldest_data_last_thread[0]})
  );

  always @* if (!reset && oldest_valid) assert (!running[oldest_data_buffer[1:0]]);
endmodule
