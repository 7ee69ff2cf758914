// The block `fifo` as a shift register with a moving tap, in place of a RAM and two pointers.
// It has the export's room and latency: four words behind an output register, and two clocks.

module tesla_fifo (
  input  wire        clock,
  input  wire        reset,
  input  wire        push_valid,
  input  wire [31:0] push_data,
  output wire        push_ready,
  output reg         pop_valid,
  output reg  [31:0] pop_data,
  input  wire        pop_ready,
  output wire [8:0]  level
);
  localparam DEPTH = 4;

  // The newest word is in chain[1], and the oldest in chain[fill].
  reg [31:0] chain [1:DEPTH];
  reg [2:0]  fill;

  wire shift_in = push_valid && push_ready;
  wire tap_out  = fill != 0 && (!pop_valid || pop_ready);

  assign push_ready = fill < DEPTH;
  assign level      = {6'd0, fill};

  integer i;
  always @(posedge clock) begin
    if (shift_in) begin
      chain[1] <= push_data;
      for (i = 2; i <= DEPTH; i = i + 1) chain[i] <= chain[i - 1];
    end
    if (tap_out) pop_data <= chain[fill];
  end

  always @(posedge clock) begin
    if (reset) begin
      fill      <= 3'd0;
      pop_valid <= 1'b0;
    end else begin
      case ({shift_in, tap_out})
        2'b10:   fill <= fill + 3'd1;
        2'b01:   fill <= fill - 3'd1;
        default: ;
      endcase
      if (tap_out) pop_valid <= 1'b1;
      else if (pop_ready) pop_valid <= 1'b0;
    end
  end
endmodule
