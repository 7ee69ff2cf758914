// The ALU of the block `sp` in behavioural style, for a chip without `ieee_floats`, such as `mini`.
// The decoder has already applied the source modifiers, and later stages shift, negate and multiply.

module tesla_alu (
  input  wire [6:0]  operands_op,
  input  wire [31:0] operands_a,
  input  wire [31:0] operands_b,
  input  wire [31:0] operands_c,
  input  wire        operands_ps,
  input  wire        operands_float,
  input  wire        operands_denormals,
  input  wire        operands_high,
  input  wire        operands_compare_less,
  input  wire        operands_compare_equal,
  input  wire        operands_compare_greater,
  input  wire        operands_compare_unordered,
  input  wire [1:0]  operands_combine,
  input  wire [2:0]  operands_width,
  input  wire        operands_options_signed,
  input  wire        operands_options_negate,
  input  wire        operands_options_saturate,
  input  wire [1:0]  operands_options_rounding,
  output reg  [31:0] result_value,
  output reg         result_pd
);
  localparam [6:0]
    MOV  = 16, MOVI  = 17, S2R   = 18, SEL  = 19,
    FMIN = 35, FMAX  = 36, FSETP = 37, I2F  = 39,
    IADD = 48, IADDC = 49, IMIN  = 53, IMAX = 54, ISETP = 55,
    AND  = 56, OR    = 57, XOR   = 58, SHL  = 59, SHR   = 60, EXT = 61;
  localparam [1:0] ALONE = 0, WITH_AND = 1, WITH_OR = 2, WITH_XOR = 3;
  localparam [31:0] CANONICAL_NAN = 32'h7fff_ffff;

  function is_nan(input [31:0] x);
    is_nan = x[30:0] > 31'h7f80_0000;
  endfunction

  // A denormal counts as a zero of its sign.
  function [31:0] flushed(input [31:0] x);
    flushed = x[30:23] == 0 ? {x[31], 31'd0} : x;
  endfunction

  // A source's place on the number line, where the two zeros of floats meet.
  function signed [32:0] rank(input [31:0] x, input is_float, input is_signed);
    if (!is_float) rank = {is_signed && x[31], x};
    else if (x[30:23] == 0) rank = 0;
    else if (x[31]) rank = -{2'b00, x[30:0]};
    else rank = {2'b00, x[30:0]};
  endfunction

  function [31:0] extended(input [31:0] x, input [2:0] log_bytes, input is_signed);
    case (log_bytes)
      0:       extended = {{24{is_signed && x[7]}}, x[7:0]};
      1:       extended = {{16{is_signed && x[15]}}, x[15:0]};
      default: extended = x;
    endcase
  endfunction

  wire [31:0] a = operands_a, b = operands_b;
  wire [32:0] total = {1'b0, a} + {1'b0, b} + {32'd0, operands_ps};

  wire signed [32:0] rank_a = rank(a, operands_float, operands_options_signed);
  wire signed [32:0] rank_b = rank(b, operands_float, operands_options_signed);
  wire below = rank_a < rank_b;
  wire tied  = rank_a == rank_b;

  // In a minimum or a maximum, -0 is below +0.
  wire a_is_lower = tied ? a[31] : below;

  always @* begin
    case (operands_op)
      MOV, MOVI, S2R: result_value = b;
      SEL:            result_value = operands_ps ? a : b;
      IADD, IADDC:    result_value = total[31:0];
      AND:            result_value = a & b;
      OR:             result_value = a | b;
      XOR:            result_value = a ^ b;
      EXT:            result_value = extended(a, operands_width, operands_options_signed);
      IMIN:           result_value = below ? a : b;
      IMAX:           result_value = below ? b : a;
      FMIN, FMAX:
        case ({is_nan(a), is_nan(b)})
          2'b11: result_value = CANONICAL_NAN;
          2'b10: result_value = flushed(b);
          2'b01: result_value = flushed(a);
          2'b00: result_value = flushed(a_is_lower == (operands_op == FMIN) ? a : b);
        endcase
      SHL, SHR, I2F:  result_value = a;
      default:        result_value = operands_c;
    endcase
  end

  reg holds;
  always @* begin
    if (operands_float && (is_nan(a) || is_nan(b))) holds = operands_compare_unordered;
    else if (below) holds = operands_compare_less;
    else if (tied) holds = operands_compare_equal;
    else holds = operands_compare_greater;

    case (operands_op)
      IADDC: result_pd = total[32];
      FSETP, ISETP:
        case (operands_combine)
          ALONE:    result_pd = holds;
          WITH_AND: result_pd = holds && operands_ps;
          WITH_OR:  result_pd = holds || operands_ps;
          WITH_XOR: result_pd = holds != operands_ps;
        endcase
      default: result_pd = operands_ps;
    endcase
  end
endmodule
