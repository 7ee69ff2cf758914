// A two-level scheduling policy. It divides the warps into groups of four, and stays with one group
// until all of that group's warps have stalled. So the groups reach their loads at different times.
//
// It takes the place of the greedy policy, and so has that module's name and ports. Bit N of each
// port stands for the warp in slot N.

`default_nettype none

module tesla_greedy (
  input  wire        clock,
  input  wire        reset,
  input  wire [31:0] port_eligible,     // The warps that can issue in this clock.
  input  wire [31:0] port_not_stalled,  // The warps that have not stalled.
  output wire [31:0] port_preferred,    // Some of the eligible warps: at least one, if there is any.
  input  wire [31:0] port_issued        // The warp that issues, if one does.
);

  localparam GROUP = 4;

  reg  [31:0] favourites;
  wire [31:0] issuing_group;

  for (genvar first = 0; first < 32; first = first + GROUP) begin : groups
    assign issuing_group[first +: GROUP] = {GROUP{|port_issued[first +: GROUP]}};
  end

  wire [31:0] ready = favourites & port_eligible;
  assign port_preferred = |ready ? ready : port_eligible;

  always @(posedge clock) begin
    if (reset) favourites <= 32'd0;
    else if (|port_issued && !(|(favourites & port_not_stalled))) favourites <= issuing_group;
  end

endmodule

`default_nettype wire
