// Depth tests are answered in any order. Quads leave in the order in which they came, each with the
// answer to its own test, and soon if all are answered. Two are inside at once.
//
// A quad is known by a bit of its x, and the ROPs pass its first pixel exactly if that bit is set.
module proof (
  input wire clock, offers, pop_ready, requests_ready, mark, covered, answers,
  input wire [1:0] tag
);
  wire reset, push_ready, pop_valid, requests_valid;
  wire [7:0] requests_data_tag;
  wire [11:0] pop_data_x;
  wire [3:0] pop_data_coverage;
  any_reset resets (.*);

  reg [1:0] held = 0;
  wire push_valid = offers && held != 2;
  always @(posedge clock) held <= reset ? 0 : held + (push_valid && push_ready) - (pop_valid && pop_ready);

  // The tests that are yet to be answered, and their verdicts.
  reg [3:0] owed = 0, verdicts = 0;
  wire sent = requests_valid && requests_ready, answered = answers && owed[tag];
  always @(posedge clock) begin
    if (answered) owed[tag] <= 0;
    if (sent) owed[requests_data_tag[1:0]] <= 1;
    if (sent) verdicts[requests_data_tag[1:0]] <= mark;
    if (reset) owed <= 0;
  end

  @MODULE@ queue (
    .clock, .reset, .targets_has_depth(1'b1),
    .push_valid, .push_ready, .push_data_quad_x({11'd0, mark}), .push_data_quad_coverage({3'd0, covered}),
    .pop_valid, .pop_ready, .pop_data_x, .pop_data_coverage,
    .requests_valid, .requests_ready, .requests_data_tag,
    .response_valid(answered), .response_data_tag({6'd0, tag}), .response_data_data0({31'd0, verdicts[tag]})
  );

  flow #(.WIDTH(2), .CAPACITY(2), .PATIENCE(2)) order (
    .clock, .reset, .unstalled(pop_ready && owed == 0),
    .enters(push_valid && push_ready), .entering({mark, mark && covered}),
    .leaves(pop_valid && pop_ready), .leaving({pop_data_x[0], pop_data_coverage[0]})
  );
endmodule
