// A wire that nothing drives is the prover's to choose, in every clock.

// Payloads that enter must leave once, unchanged and in order, and soon if nothing stalls them.
//
// The prover picks any one payload, which is followed by counting those ahead of it.
module flow #(
  parameter WIDTH = 1,
  parameter CAPACITY = 1,  // The most payloads that can be on their way.
  parameter PATIENCE = 1   // The most unstalled clocks from one's leaving to the next's.
) (
  input wire clock, reset,
  input wire enters, leaves, unstalled,
  input wire [WIDTH-1:0] entering, leaving
);
  wire pick;
  reg [$clog2(CAPACITY + 2)-1:0] inside_count = 0, place = 0;
  reg [$clog2(PATIENCE + 2)-1:0] waited = 0;
  reg [WIDTH-1:0] picked = 0;

  always @(posedge clock) begin
    inside_count <= inside_count + enters - leaves;
    waited <= inside_count != 0 && unstalled && !leaves ? waited + 1 : 0;
    if (place != 0) begin
      place <= place - leaves;
    end else if (enters && pick) begin
      place <= inside_count + 1 - leaves;
      picked <= entering;
    end
    if (reset) {inside_count, place, waited} <= 0;
  end

  always @* if (!reset) begin
    assert (!leaves || inside_count != 0);
    assert (inside_count <= CAPACITY);
    assert (waited <= PATIENCE);
    if (leaves && place == 1) assert (leaving == picked);
  end
endmodule

// High in the first clock, and in any other that the prover likes.
module any_reset (input wire clock, output wire reset);
  wire again;
  reg first = 1;
  always @(posedge clock) first <= 0;
  assign reset = first || again;
endmodule

// A value that the prover chooses once.
module any_constant #(parameter WIDTH = 1) (input wire clock, output wire [WIDTH-1:0] value);
  wire [WIDTH-1:0] chosen;
  reg [WIDTH-1:0] kept = 0;
  reg first = 1;
  always @(posedge clock) {first, kept} <= {1'b0, value};
  assign value = first ? chosen : kept;
endmodule
