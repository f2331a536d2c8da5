package wire

import (
	"reflect"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/orlop-storage/orlop/core/provider"
)

// The structs of package provider and those of their messages have the same fields,
// so one function converts them all, either way. It matches ShareUID to ShareUid.

// encode fills message from a struct of package provider.
func encode(from any, message proto.Message) error {
	return convertStruct(reflect.ValueOf(from), reflect.ValueOf(message).Elem())
}

// decode returns the struct that message stands for. Empty lists and maps
// arrive as nil.
func decode[T any](message proto.Message) T {
	var into T
	// Protobuf has refused invalid text already.
	_ = convertStruct(reflect.ValueOf(message).Elem(), reflect.ValueOf(&into).Elem())
	return into
}

type fieldPair struct {
	from, into int
	// name is for errors, such as Mount.Handle.
	name string
}

// fieldPairs remembers the result of pairFields, by the two types.
var fieldPairs sync.Map

func pairFields(from, into reflect.Type) []fieldPair {
	known, _ := fieldPairs.Load([2]reflect.Type{from, into})
	if pairs, ok := known.([]fieldPair); ok {
		return pairs
	}
	// A field of interface type is a body, which is streamed.
	isData := func(field reflect.StructField) bool {
		return field.IsExported() && field.Type.Kind() != reflect.Interface
	}
	var pairs []fieldPair
	for source := range from.Fields() {
		for target := range into.Fields() {
			if isData(source) && isData(target) && strings.EqualFold(source.Name, target.Name) {
				pairs = append(pairs, fieldPair{source.Index[0], target.Index[0], from.Name() + "." + source.Name})
			}
		}
	}
	fieldPairs.Store([2]reflect.Type{from, into}, pairs)
	return pairs
}

func convertStruct(from, into reflect.Value) error {
	for _, pair := range pairFields(from.Type(), into.Type()) {
		if field := from.Field(pair.from); !field.IsZero() {
			if err := convert(field, into.Field(pair.into), pair.name); err != nil {
				return err
			}
		}
	}
	return nil
}

func convert(from, into reflect.Value, name string) error {
	switch {
	case from.Type() == reflect.TypeFor[time.Duration]():
		into.Set(reflect.ValueOf(durationpb.New(time.Duration(from.Int()))))
	case into.Type() == reflect.TypeFor[time.Duration]():
		into.SetInt(int64(from.Interface().(*durationpb.Duration).AsDuration()))
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return convertStruct(reflect.Indirect(from), into.Elem())
	case into.Kind() == reflect.Struct:
		return convertStruct(from.Elem(), into)
	case into.Kind() == reflect.Map:
		return convertMap(from, into, name)
	case into.Kind() == reflect.Slice && into.Type().Elem().Kind() != reflect.Uint8:
		return convertList(from, into, name)
	case into.Kind() == reflect.String && from.Kind() == reflect.String:
		// A message is exempt: redact replaces its invalid bytes later.
		if !utf8.ValidString(from.String()) && !strings.HasSuffix(name, ".Message") {
			return provider.Errorf(provider.CodeInvalid, "%s is not valid UTF-8", name)
		}
		into.SetString(from.String())
	default:
		into.Set(from.Convert(into.Type()))
	}
	return nil
}

func convertList(from, into reflect.Value, name string) error {
	into.Grow(from.Len())
	into.SetLen(from.Len())
	for i := range from.Len() {
		if err := convert(from.Index(i), into.Index(i), name); err != nil {
			return err
		}
	}
	return nil
}

func convertMap(from, into reflect.Value, name string) error {
	into.Set(reflect.MakeMapWithSize(into.Type(), from.Len()))
	item := reflect.New(into.Type().Elem()).Elem()
	for key, value := range from.Seq2() {
		if err := convert(value, item, name); err != nil {
			return err
		}
		into.SetMapIndex(key, item)
	}
	return nil
}
