package wire

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/orlop-storage/orlop/core/provider"
)

// The structs of package provider and their messages have the same fields, so
// one pair of functions converts them all, matching ShareUID to share_uid.

// encode fills message from a struct of package provider.
func encode(from any, message proto.Message) error {
	return encodeStruct(reflect.ValueOf(from), message.ProtoReflect())
}

// decode returns the struct that message stands for. Empty lists and maps
// arrive as nil.
func decode[T any](message proto.Message) T {
	var into T
	decodeStruct(message.ProtoReflect(), reflect.ValueOf(&into).Elem())
	return into
}

type fieldPair struct {
	index int
	wire  protoreflect.FieldDescriptor
}

// fieldPairs remembers the result of pairFields, by struct type.
var fieldPairs sync.Map

func pairFields(t reflect.Type, message protoreflect.MessageDescriptor) []fieldPair {
	known, _ := fieldPairs.Load(t)
	if pairs, ok := known.([]fieldPair); ok {
		return pairs
	}
	var pairs []fieldPair
	for i := range message.Fields().Len() {
		wire := message.Fields().Get(i)
		field, ok := t.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, wire.JSONName()) })
		// A field of interface type is a body, which is streamed.
		if ok && field.Type.Kind() != reflect.Interface {
			pairs = append(pairs, fieldPair{field.Index[0], wire})
		}
	}
	fieldPairs.Store(t, pairs)
	return pairs
}

func encodeStruct(from reflect.Value, message protoreflect.Message) error {
	for _, pair := range pairFields(from.Type(), message.Descriptor()) {
		field := from.Field(pair.index)
		if field.IsZero() {
			continue
		}
		value, err := encodeField(field, pair.wire, message.NewField(pair.wire))
		if err != nil {
			return err
		}
		message.Set(pair.wire, value)
	}
	return nil
}

func encodeField(
	from reflect.Value, wire protoreflect.FieldDescriptor, empty protoreflect.Value,
) (protoreflect.Value, error) {
	switch {
	case wire.IsList():
		for i := range from.Len() {
			item, err := encodeValue(from.Index(i), wire, empty.List().NewElement())
			if err != nil {
				return empty, err
			}
			empty.List().Append(item)
		}
		return empty, nil
	case wire.IsMap():
		for key, value := range from.Seq2() {
			item, err := encodeValue(value, wire.MapValue(), empty.Map().NewValue())
			if err != nil {
				return empty, err
			}
			empty.Map().Set(protoreflect.ValueOfString(key.String()).MapKey(), item)
		}
		return empty, nil
	default:
		return encodeValue(from, wire, empty)
	}
}

func encodeValue(
	from reflect.Value, wire protoreflect.FieldDescriptor, empty protoreflect.Value,
) (protoreflect.Value, error) {
	switch wire.Kind() {
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(from.Bool()), nil
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(from.Int()), nil
	case protoreflect.StringKind:
		// A field named message is exempt: redact replaces its invalid bytes later.
		if wire.Name() != "message" && !utf8.ValidString(from.String()) {
			return empty, provider.Errorf(provider.CodeInvalid, "%s is not valid UTF-8", wire.FullName())
		}
		return protoreflect.ValueOfString(from.String()), nil
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes(from.Convert(reflect.TypeFor[[]byte]()).Bytes()), nil
	case protoreflect.MessageKind:
		if duration, ok := reflect.TypeAssert[time.Duration](from); ok {
			return protoreflect.ValueOfMessage(durationpb.New(duration).ProtoReflect()), nil
		}
		return empty, encodeStruct(reflect.Indirect(from), empty.Message())
	default:
		return empty, fmt.Errorf("%s: no conversion for %s", wire.FullName(), wire.Kind())
	}
}

func decodeStruct(message protoreflect.Message, into reflect.Value) {
	for _, pair := range pairFields(into.Type(), message.Descriptor()) {
		if message.Has(pair.wire) {
			decodeValue(message.Get(pair.wire), into.Field(pair.index))
		}
	}
}

func decodeValue(value protoreflect.Value, into reflect.Value) {
	switch from := value.Interface().(type) {
	case protoreflect.List:
		into.Set(reflect.MakeSlice(into.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			decodeValue(from.Get(i), into.Index(i))
		}
	case protoreflect.Map:
		into.Set(reflect.MakeMapWithSize(into.Type(), from.Len()))
		for key, value := range from.Range {
			item := reflect.New(into.Type().Elem()).Elem()
			decodeValue(value, item)
			into.SetMapIndex(reflect.ValueOf(key.String()), item)
		}
	case protoreflect.Message:
		if duration, ok := from.Interface().(*durationpb.Duration); ok {
			into.SetInt(int64(duration.AsDuration()))
			return
		}
		if into.Kind() == reflect.Pointer {
			into.Set(reflect.New(into.Type().Elem()))
		}
		decodeStruct(from, reflect.Indirect(into))
	default:
		into.Set(reflect.ValueOf(from).Convert(into.Type()))
	}
}
